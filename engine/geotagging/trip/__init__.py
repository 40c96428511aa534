"""The model of where each camera was over time. Pure: it opens no file and no database."""
