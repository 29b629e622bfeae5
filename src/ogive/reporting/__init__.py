"""What an analysis found, as documents and files."""
