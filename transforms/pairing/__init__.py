"""The rules that join annotations and split lists with images. They need no Beam."""
