"""The completion gate: asks the judge about a reply before it goes out."""
