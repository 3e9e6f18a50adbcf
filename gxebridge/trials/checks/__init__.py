"""What is wrong or doubtful in a trial, and what is done about each finding."""
