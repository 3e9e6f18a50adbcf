"""Which of the interactions between genotype, environment and treatment matter?"""
