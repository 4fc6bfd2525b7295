"""The keys of each plug-in's section, apart from its code, so that checking a task is cheap."""
