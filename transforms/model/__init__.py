"""What travels between the steps. None of it holds image bytes."""
