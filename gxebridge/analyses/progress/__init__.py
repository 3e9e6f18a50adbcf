"""How much does breeding gain in a year?"""
