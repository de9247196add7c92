'[JED]':
- jed_classifier
- jed_scorer
- jed_signal_source
