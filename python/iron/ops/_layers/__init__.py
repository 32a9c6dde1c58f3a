"""Convolutions, the gated delta rule and upsampling."""
