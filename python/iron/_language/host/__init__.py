"""What an op computes with on the host: integers that a call gives, and views of tensors."""
