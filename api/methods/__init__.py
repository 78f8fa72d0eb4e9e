"""The methods of `Client`, by subject. Each imports its operation when it is first used."""
