"""From each sample's series, scan or matrix to its connections."""
