"""Simulation-based calibration: is a sampler right, judged with no second sampler?"""
