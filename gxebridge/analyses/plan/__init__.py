"""What should be sown next year?"""
