"""What the App does, with one module or package for each use case.

A webhook only says where to look. Each job takes a lock, asks GitHub how things stand now, and makes the comment,
check or issue match. So a job can run twice, late or out of order without harm.
"""
