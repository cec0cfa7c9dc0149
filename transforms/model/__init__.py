"""What travels between the steps, and what file names mean. None of it holds image bytes.

Elements travel in batches, because Beam's cost is by the element.
"""
