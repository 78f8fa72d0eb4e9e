"""Sessions that Nomad places on other machines."""
