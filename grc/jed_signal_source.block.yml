id: jed_signal_source
label: JED Signal Source
flags: [python]

parameters:
- id: scenario
  label: Scenario
  dtype: enum
  options: [nuisance, general, sample, symbol]
- id: burst_length
  label: Burst Length
  dtype: int
  default: '4096'
- id: seed
  label: Seed
  dtype: int
  default: '0'
  hide: part
- id: modulations
  label: Modulations
  dtype: raw
  default: None
  hide: ${ 'part' if modulations is None else 'none' }
- id: snr_db
  label: SNR (dB)
  dtype: raw
  default: None
  hide: ${ 'part' if snr_db is None else 'none' }
- id: samples_per_symbol
  label: Samples a Symbol
  dtype: raw
  default: None
  hide: ${ 'part' if samples_per_symbol is None else 'none' }
- id: rolloff
  label: Roll-off
  dtype: raw
  default: None
  hide: ${ 'part' if rolloff is None else 'none' }
- id: carrier_offset
  label: Carrier Offset (cycles a sample)
  dtype: raw
  default: None
  hide: ${ 'part' if carrier_offset is None else 'none' }
- id: phase
  label: Phase (radians)
  dtype: raw
  default: None
  hide: ${ 'part' if phase is None else 'none' }
- id: timing_offset
  label: Timing Offset (symbols)
  dtype: raw
  default: None
  hide: ${ 'part' if timing_offset is None else 'none' }
- id: carrier_drift
  label: Carrier Drift (cycles a sample, each sample)
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if carrier_drift is None else 'none' }
- id: clock_error
  label: Clock Error (fraction)
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if clock_error is None else 'none' }
- id: phase_noise
  label: Phase Noise (radians a symbol)
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if phase_noise is None else 'none' }
- id: echo
  label: Echo (amplitude)
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if echo is None else 'none' }
- id: passband
  label: Receiver Passband (symbol rates)
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if passband is None else 'none' }
- id: onset
  label: Onset (samples)
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if onset is None else 'none' }
- id: snr_basis
  label: SNR Basis
  dtype: raw
  default: None
  hide: ${ 'part' if snr_basis is None else 'none' }
- id: placement
  label: Placement (-1 to 1)
  dtype: raw
  default: None
  hide: ${ 'part' if placement is None else 'none' }
- id: duration
  label: Duration (samples)
  dtype: raw
  default: None
  hide: ${ 'part' if duration is None else 'none' }
- id: pulse
  label: Pulse
  category: Waveform
  dtype: raw
  default: None
  hide: ${ 'part' if pulse is None else 'none' }
- id: index
  label: Index
  category: Waveform
  dtype: raw
  default: None
  hide: ${ 'part' if index is None else 'none' }
- id: keying
  label: OOK Keying
  category: Waveform
  dtype: raw
  default: None
  hide: ${ 'part' if keying is None else 'none' }
- id: chirp
  label: OOK Chirp (symbol rates)
  category: Waveform
  dtype: raw
  default: None
  hide: ${ 'part' if chirp is None else 'none' }
- id: subcarriers
  label: OFDM Subcarriers
  category: Waveform
  dtype: raw
  default: None
  hide: ${ 'part' if subcarriers is None else 'none' }
- id: cyclic_prefix
  label: OFDM Cyclic Prefix (fraction)
  category: Waveform
  dtype: raw
  default: None
  hide: ${ 'part' if cyclic_prefix is None else 'none' }
- id: spreading_factor
  label: LoRa Spreading Factor
  category: Waveform
  dtype: raw
  default: None
  hide: ${ 'part' if spreading_factor is None else 'none' }
- id: audio
  label: Audio
  category: Waveform
  dtype: raw
  default: None
  hide: ${ 'part' if audio is None else 'none' }
- id: payload
  label: Payload
  category: Waveform
  dtype: raw
  default: None
  hide: ${ 'part' if payload is None else 'none' }
- id: preamble
  label: Preamble (symbols)
  category: Waveform
  dtype: raw
  default: None
  hide: ${ 'part' if preamble is None else 'none' }
- id: noise_band
  label: Noise Band
  category: Waveform
  dtype: raw
  default: None
  hide: ${ 'part' if noise_band is None else 'none' }
- id: doppler
  label: Doppler (symbol rates a symbol)
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if doppler is None else 'none' }
- id: compression
  label: Amplifier Drive
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if compression is None else 'none' }
- id: multipath
  label: Multipath (amplitude)
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if multipath is None else 'none' }
- id: fading
  label: Fading (dB)
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if fading is None else 'none' }
- id: adjacent
  label: Adjacent Signal (amplitude)
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if adjacent is None else 'none' }
- id: adjacent_gap
  label: Adjacent Gap (bandwidths)
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if adjacent_gap is None else 'none' }
- id: noise_slope
  label: Noise Slope (dB)
  category: Receiver
  dtype: raw
  default: None
  hide: ${ 'part' if noise_slope is None else 'none' }
- id: impulses
  label: Impulses (share of samples)
  category: Receiver
  dtype: raw
  default: None
  hide: ${ 'part' if impulses is None else 'none' }
- id: channel_filter
  label: Channel Filter (bandwidths)
  category: Receiver
  dtype: raw
  default: None
  hide: ${ 'part' if channel_filter is None else 'none' }
- id: agc_pumping
  label: AGC Pumping (dB)
  category: Receiver
  dtype: raw
  default: None
  hide: ${ 'part' if agc_pumping is None else 'none' }
- id: iq_imbalance
  label: IQ Imbalance (amplitude)
  category: Receiver
  dtype: raw
  default: None
  hide: ${ 'part' if iq_imbalance is None else 'none' }
- id: dc_offset
  label: DC Offset (amplitude)
  category: Receiver
  dtype: raw
  default: None
  hide: ${ 'part' if dc_offset is None else 'none' }
- id: clipping
  label: Clipping Level
  category: Receiver
  dtype: raw
  default: None
  hide: ${ 'part' if clipping is None else 'none' }
- id: bits
  label: Converter Bits
  category: Receiver
  dtype: raw
  default: None
  hide: ${ 'part' if bits is None else 'none' }
- id: lead_in
  label: Lead-in (symbols)
  category: Waveform
  dtype: raw
  default: None
  hide: ${ 'part' if lead_in is None else 'none' }
- id: wander
  label: Carrier Wander (symbol rates)
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if wander is None else 'none' }
- id: loading
  label: OFDM Empty Blocks (fraction)
  category: Waveform
  dtype: raw
  default: None
  hide: ${ 'part' if loading is None else 'none' }
- id: spur
  label: Spur (power)
  category: Receiver
  dtype: raw
  default: None
  hide: ${ 'part' if spur is None else 'none' }
- id: tilt
  label: Tilt (dB)
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if tilt is None else 'none' }
- id: tones
  label: MFSK Tones
  category: Waveform
  dtype: raw
  default: None
  hide: ${ 'part' if tones is None else 'none' }
- id: delay_spread
  label: Delay Spread (symbols)
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if delay_spread is None else 'none' }
- id: doppler_spread
  label: Doppler Spread (symbol rates)
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if doppler_spread is None else 'none' }
- id: slot
  label: Time Slot (symbols)
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if slot is None else 'none' }
- id: audio_path
  label: Audio Path
  category: Impairments
  dtype: raw
  default: None
  hide: ${ 'part' if audio_path is None else 'none' }

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ burst_length >= 1 }
- ${ seed >= 0 }
- ${ not isinstance(samples_per_symbol, (int, float)) or samples_per_symbol >= 1 }
- ${ not isinstance(rolloff, (int, float)) or 0 <= rolloff <= 1 }
- ${ not isinstance(carrier_offset, (int, float)) or abs(carrier_offset) <= 0.5 }

templates:
  imports: from gnuradio import jed
  make: |-
    jed.signal_source(
        scenario='${scenario}',
        burst_length=${burst_length},
        seed=${seed},
        modulations=${modulations},
        snr_db=${snr_db},
        samples_per_symbol=${samples_per_symbol},
        rolloff=${rolloff},
        carrier_offset=${carrier_offset},
        phase=${phase},
        timing_offset=${timing_offset},
        carrier_drift=${carrier_drift},
        clock_error=${clock_error},
        phase_noise=${phase_noise},
        echo=${echo},
        passband=${passband},
        onset=${onset},
        snr_basis=${snr_basis},
        placement=${placement},
        duration=${duration},
        pulse=${pulse},
        index=${index},
        keying=${keying},
        chirp=${chirp},
        subcarriers=${subcarriers},
        cyclic_prefix=${cyclic_prefix},
        spreading_factor=${spreading_factor},
        audio=${audio},
        payload=${payload},
        preamble=${preamble},
        noise_band=${noise_band},
        doppler=${doppler},
        compression=${compression},
        multipath=${multipath},
        fading=${fading},
        adjacent=${adjacent},
        adjacent_gap=${adjacent_gap},
        noise_slope=${noise_slope},
        impulses=${impulses},
        channel_filter=${channel_filter},
        agc_pumping=${agc_pumping},
        iq_imbalance=${iq_imbalance},
        dc_offset=${dc_offset},
        clipping=${clipping},
        bits=${bits},
        lead_in=${lead_in},
        wander=${wander},
        loading=${loading},
        spur=${spur},
        tilt=${tilt},
        tones=${tones},
        delay_spread=${delay_spread},
        doppler_spread=${doppler_spread},
        slot=${slot},
        audio_path=${audio_path},
    )
  # Companion would rewrite a keyword that shares its name with a variable.
  callbacks:
  - "update(**{'burst_length': ${burst_length}})"
  - "update(**{'modulations': ${modulations}})"
  - "update(**{'snr_db': ${snr_db}})"
  - "update(**{'samples_per_symbol': ${samples_per_symbol}})"
  - "update(**{'rolloff': ${rolloff}})"
  - "update(**{'carrier_offset': ${carrier_offset}})"
  - "update(**{'phase': ${phase}})"
  - "update(**{'timing_offset': ${timing_offset}})"
  - "update(**{'carrier_drift': ${carrier_drift}})"
  - "update(**{'clock_error': ${clock_error}})"
  - "update(**{'phase_noise': ${phase_noise}})"
  - "update(**{'echo': ${echo}})"
  - "update(**{'passband': ${passband}})"
  - "update(**{'onset': ${onset}})"
  - "update(**{'snr_basis': ${snr_basis}})"
  - "update(**{'placement': ${placement}})"
  - "update(**{'duration': ${duration}})"
  - "update(**{'pulse': ${pulse}})"
  - "update(**{'index': ${index}})"
  - "update(**{'keying': ${keying}})"
  - "update(**{'chirp': ${chirp}})"
  - "update(**{'subcarriers': ${subcarriers}})"
  - "update(**{'cyclic_prefix': ${cyclic_prefix}})"
  - "update(**{'spreading_factor': ${spreading_factor}})"
  - "update(**{'audio': ${audio}})"
  - "update(**{'payload': ${payload}})"
  - "update(**{'preamble': ${preamble}})"
  - "update(**{'noise_band': ${noise_band}})"
  - "update(**{'doppler': ${doppler}})"
  - "update(**{'compression': ${compression}})"
  - "update(**{'multipath': ${multipath}})"
  - "update(**{'fading': ${fading}})"
  - "update(**{'adjacent': ${adjacent}})"
  - "update(**{'adjacent_gap': ${adjacent_gap}})"
  - "update(**{'noise_slope': ${noise_slope}})"
  - "update(**{'impulses': ${impulses}})"
  - "update(**{'channel_filter': ${channel_filter}})"
  - "update(**{'agc_pumping': ${agc_pumping}})"
  - "update(**{'iq_imbalance': ${iq_imbalance}})"
  - "update(**{'dc_offset': ${dc_offset}})"
  - "update(**{'clipping': ${clipping}})"
  - "update(**{'bits': ${bits}})"
  - "update(**{'lead_in': ${lead_in}})"
  - "update(**{'wander': ${wander}})"
  - "update(**{'loading': ${loading}})"
  - "update(**{'spur': ${spur}})"
  - "update(**{'tilt': ${tilt}})"
  - "update(**{'tones': ${tones}})"
  - "update(**{'delay_spread': ${delay_spread}})"
  - "update(**{'doppler_spread': ${doppler_spread}})"
  - "update(**{'slot': ${slot}})"
  - "update(**{'audio_path': ${audio_path}})"

documentation: |-
  Makes bursts of modulated signal in noise, at a total power of 1. It has no clock of its own, so add a Throttle before a display, and then a small Max Outbuf so that changes show promptly.

  Scenario "general" has all of the general model's classes, anywhere in the stream, at 15 to 30 dB within their bandwidth and with mild faults. The others are the JED paper's: BPSK, QPSK, 8PSK, 16QAM and 64QAM at an Es/N0 of 0 to 10 dB. "symbol" is matched-filtered symbols, "sample" has 2 samples a symbol, and "nuisance" has 2, 4 or 8 with a random carrier offset, phase and timing.

  Every other setting is None (the scenario's), a number, a range such as (5, 20), or a choice such as {2, 4, 8}. Ranges and choices are drawn anew for each burst. Modulations is a list such as ["BPSK", "QPSK"]. SNR Basis, Pulse, Keying, Audio, Payload and Noise Band take names, such as "gaussian" or "speech,tones"; gr_jed generate --help lists them.

  The first sample of each burst has the tag jed_truth, a dict of the label and the values drawn. A change while running starts a new burst at once. One seed always gives the same samples.

file_format: 1
