"""Makes arguments for the cases that authors attach to kernels, runs them and checks them."""
