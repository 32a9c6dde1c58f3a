"""What `iron bench` measures, stores and draws."""
