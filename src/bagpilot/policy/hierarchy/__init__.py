"""The policy of DPC-HRL: free space, options through doorways, and the driving between them."""

from bagpilot.policy.hierarchy.format1 import TabularHierarchy as HierarchicalPolicy

__all__ = ["HierarchicalPolicy"]
