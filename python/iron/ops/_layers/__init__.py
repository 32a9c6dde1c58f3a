"""Convolutions, recurrent layers, upsampling, and rows by index."""
