"""What every layer speaks of: dtypes, dimensions, signatures, formats and errors."""
