"""Web Push: tells a device that a session needs a person, while no page is open."""
