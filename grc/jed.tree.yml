'[JED]':
- jed_classifier
- jed_scanner
- jed_display
- jed_scorer
- jed_signal_source
- jed_recording_source
- jed_router
