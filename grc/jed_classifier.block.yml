id: jed_classifier
label: JED Classifier
flags: [python]

parameters:
- id: model
  label: Model
  category: Advanced
  hide: ${ 'part' if model == 'general' else 'none' }
  dtype: enum
  options: [general, nuisance, paper, file]
  option_labels: [general, nuisance, paper, From a file]
- id: model_file
  label: Model File
  category: Advanced
  dtype: file_open
  hide: ${ 'none' if model == 'file' else 'all' }
- id: rule
  label: Stop Rule
  category: Advanced
  hide: ${ 'part' if rule is None else 'none' }
  dtype: raw
  default: None
  options:
  - None
  - jed.rules.OptimalStop(cost=0.1)
  - jed.rules.Fixed(1024)
  - jed.rules.Threshold(level=0.9)
  - jed.rules.Subset(duration=500)
  - jed.rules.SubsetAboveThreshold(level=0.7, duration=500)
  - jed.rules.DeltaThreshold(delta=0.2, duration=500)
  option_labels:
  - The model's own
  - jed.rules.OptimalStop(cost=0.1)
  - jed.rules.Fixed(1024)
  - jed.rules.Threshold(level=0.9)
  - jed.rules.Subset(duration=500)
  - jed.rules.SubsetAboveThreshold(level=0.7, duration=500)
  - jed.rules.DeltaThreshold(delta=0.2, duration=500)
- id: sample_rate
  label: Sample Rate
  dtype: real
  default: samp_rate
- id: center
  label: Center (Hz)
  dtype: raw
  default: None
  hide: ${ 'part' if center is None else 'none' }
- id: symbol_rate
  label: Symbol Rate
  dtype: real
  default: '0'
  hide: ${ 'none' if symbol_rate else 'part' }
- id: bandwidth
  label: Bandwidth (Hz)
  dtype: real
  default: '0'
  hide: ${ 'none' if bandwidth else 'part' }
- id: labels
  label: Candidate Labels
  dtype: raw
  default: None
  hide: ${ 'part' if labels is None else 'none' }
- id: burst_tag
  label: Burst Tag
  dtype: string
  default: ''
  hide: ${ 'none' if burst_tag else 'part' }
- id: once_per_burst
  label: One Decision a Burst
  dtype: bool
  default: 'False'
  hide: ${ 'none' if once_per_burst else 'part' }
- id: hold
  label: Hold Sure Decisions
  dtype: bool
  default: 'True'
  hide: part
- id: holdoff
  label: Hold-off (samples)
  dtype: int
  default: '0'
  hide: ${ 'none' if holdoff else 'part' }
- id: tag_start
  label: Tag Position
  dtype: enum
  options: ['False', 'True']
  option_labels: [Last sample, First sample (delays the stream)]
  hide: part
- id: probabilities
  label: Probabilities Output
  dtype: enum
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
  hide: part
- id: baseband
  label: Baseband Output
  dtype: enum
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
  hide: part
- id: label_count
  label: The Model's Labels
  category: Advanced
  dtype: int
  default: '5'
  hide: ${ 'part' if probabilities == 'True' and model == 'file' else 'all' }

inputs:
- domain: stream
  dtype: complex
- domain: message
  id: reset
  optional: true

outputs:
- domain: stream
  dtype: complex
# A hidden port keeps its number, so this one is the baseband if there are no probabilities.
- label: extra
  domain: stream
  dtype: ${ 'float' if probabilities == 'True' else 'complex' }
  vlen: ${ 1 if probabilities != 'True' else label_count if model == 'file' else 28 if model == 'general' else 5 }
  hide: ${ probabilities != 'True' and baseband != 'True' }
- label: baseband
  domain: stream
  dtype: complex
  hide: ${ probabilities != 'True' or baseband != 'True' }
- domain: message
  id: decisions
  optional: true

asserts:
- ${ sample_rate > 0 }
- ${ center is None or abs(center) <= sample_rate / 2 }
- ${ symbol_rate == 0 or sample_rate / 100000 <= symbol_rate <= sample_rate / 1.5 }
- ${ bandwidth == 0 or symbol_rate / 2 <= bandwidth <= sample_rate }
- ${ holdoff >= 0 }
- ${ model != 'file' or len(model_file) > 0 }

templates:
  imports: from gnuradio import jed
  make: |-
    jed.classifier(
        model=${ model_file if model == 'file' else repr(str(model)) },
        rule=${rule},
        sample_rate=${sample_rate},
        center=(${center}),
        bandwidth=(${bandwidth}) or None,
        symbol_rate=(${symbol_rate}) or None,
        labels=${labels},
        burst_tag=${burst_tag} or None,
        hold=${hold},
        holdoff=${holdoff},
        once_per_burst=${once_per_burst},
        tag_start=${tag_start},
        probabilities=${probabilities},
        baseband=${baseband},
    )
  # Companion would rewrite a keyword that shares its name with a variable.
  callbacks:
  - "update(**{'rule': ${rule}, 'labels': ${labels}, 'holdoff': ${holdoff}})"
  - >-
    update(**{'sample_rate': ${sample_rate}, 'center': ${center},
    'bandwidth': (${bandwidth}) or None, 'symbol_rate': (${symbol_rate}) or None})

documentation: |-
  Finds the strongest signal, names its modulation (one of 28 labels, or unknown) from just enough samples, and passes the stream and its tags through unchanged.

  Each decision is the tag jed_decision and a message on the port "decisions": a dict with start, count, label, confidence, probabilities, reason, center, bandwidth, snr_db and symbol_rate, and time and frequency if the source tags them.

  The general model needs no hints. To pick one signal, give Center (from the middle of the stream) and Bandwidth; Symbol Rate may be up to 2% off. None and 0 mean not given. Candidate Labels is a list such as ["FSK", "OOK"]; anything else is then unknown.

  The Advanced tab has the other models and the paper's stop rules. The nuisance and paper models know five labels and find nothing themselves: give them Center and Symbol Rate, or a centred stream at 2, 4 or 8 samples a symbol.

  Stop Rule can be edited: pick one and change its numbers. The model's own is OptimalStop with a cost that favours accuracy; a higher cost, up to 0.5, decides sooner.

  A new observation starts at the tags rx_freq, rx_rate and rx_time, at the Burst Tag, after rx_eob, at any message on "reset", and, with the general model, when a burst starts or ends. Retuning a Soapy source by a callback makes no tag, so send a message then.

  Hold-off skips samples between observations, to save processor time. Tag Position "First sample" suits routing to a demodulator. The probabilities output is one vector a sample; split it with Vector to Streams for a time sink. The baseband output is what the model saw, centred and resampled, with each observation tagged on its first sample. The port "extra" is the probabilities if they are on, and otherwise the baseband.

file_format: 1
