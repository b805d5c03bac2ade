"""Readers and writers for the files of other tools: tables, class lists, masks, annotations and navigation logs."""
