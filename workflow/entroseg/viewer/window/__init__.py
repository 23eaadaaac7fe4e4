"""The napari widget. Nothing else imports napari or Qt."""
