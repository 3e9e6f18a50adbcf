"""Which few directions hold most of the variation in the traits?"""
