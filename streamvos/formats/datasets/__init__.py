"""Folders of labelled images to train on."""
