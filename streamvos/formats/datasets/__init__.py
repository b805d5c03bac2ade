"""Folders of labelled pictures to train on."""
