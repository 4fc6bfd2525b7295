"""Agents that gather a recording where there is no policy yet."""
