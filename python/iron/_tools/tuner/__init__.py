"""The search behind `iron tune`. Importing any of it may load the compiler."""
