"""Searching all sessions."""

from nucleic.api.methods.base import Base


class SearchMethods(Base):
    pass
