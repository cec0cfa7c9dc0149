"""The parts of the report: its checks, its list of images, its pictures and its page."""
