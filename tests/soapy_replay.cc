// SPDX-License-Identifier: GPL-3.0-or-later
// A SoapySDR driver, "jedreplay", that plays the cf32 file named by JED_REPLAY_FILE over and over,
// with an overflow each time round. As a real radio does, it also overflows if it is not read for a
// while. After the round JED_REPLAY_RETUNE it is 1 MHz higher, and after JED_REPLAY_STALL silent.
// Like an RTL-SDR, it takes whole ppm and forgets them when it is tuned. Its rate and frequency are
// rounded down to multiples of JED_REPLAY_STEP. It says on standard error how it was set.
// JED_REPLAY_BAND names a list of lines "FREQUENCY PATH". Each of those files is added to the
// first, wherever its frequency falls in the stream. A retune takes 40 ms to have any effect.
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Formats.hpp>
#include <SoapySDR/Registry.hpp>

#include <chrono>
#include <cmath>
#include <complex>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <mutex>
#include <thread>
#include <vector>

namespace
{

using clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds buffered(250);

int number_in(const char* variable)
{
    const char* text = std::getenv(variable);
    return text ? std::atoi(text) : -1;
}

double stepped(double wanted)
{
    const int step = number_in("JED_REPLAY_STEP");
    return step > 0 ? step * std::floor(wanted / step) : wanted;
}

/// Steady signals at their own frequencies.
class band
{
public:
    band()
    {
        std::ifstream list(std::getenv("JED_REPLAY_BAND") ? std::getenv("JED_REPLAY_BAND") : "");
        std::string path;
        for (double frequency; list >> frequency >> path;) {
            std::ifstream file(path, std::ios::binary | std::ios::ate);
            std::vector<std::complex<float>> samples(file.tellg() / sizeof(std::complex<float>));
            file.seekg(0).read(reinterpret_cast<char*>(samples.data()), 8 * samples.size());
            d_signals.push_back({frequency, samples, 1});
        }
    }

    void tune(double frequency)
    {
        const std::lock_guard lock(d_mutex);
        d_wanted = frequency;
        d_settled = clock::now() + std::chrono::milliseconds(40);
    }

    void add_to(std::complex<float>* out, size_t count, double rate)
    {
        const std::lock_guard lock(d_mutex);
        d_tuned = clock::now() > d_settled ? d_wanted : d_tuned;
        for (auto& [frequency, samples, phasor] : d_signals) {
            const double offset = (frequency - d_tuned) / rate;
            const auto step = std::polar(1.0, 2 * M_PI * offset);
            for (size_t n = 0; n < count && std::abs(offset) < 0.55; ++n, phasor *= step)
                out[n] += samples[(d_position + n) % samples.size()] * std::complex<float>(phasor);
        }
        d_position += count;
    }

private:
    struct signal {
        double frequency;
        std::vector<std::complex<float>> samples;
        std::complex<double> phasor;
    };
    std::vector<signal> d_signals;
    std::mutex d_mutex;
    double d_wanted = 0, d_tuned = 0;
    size_t d_position = 0;
    clock::time_point d_settled;
};

class replay final : public SoapySDR::Device
{
public:
    size_t getNumChannels(int direction) const override { return direction == SOAPY_SDR_RX; }
    std::vector<std::string> getStreamFormats(int, size_t) const override
    {
        return {SOAPY_SDR_CF32};
    }
    SoapySDR::RangeList getSampleRateRange(int, size_t) const override { return {{1, 1e9}}; }
    SoapySDR::Range getGainRange(int, size_t) const override { return {0, 50}; }
    void setSampleRate(int, size_t, double rate) override { d_rate = stepped(rate); }
    double getSampleRate(int, size_t) const override { return d_rate; }

    void setFrequency(int, size_t, double frequency, const SoapySDR::Kwargs&) override
    {
        std::cerr << "replay: frequency " << std::fixed << (d_frequency = stepped(frequency))
                  << "\n";
        d_ppm = 0;
        d_band.tune(d_frequency);
    }
    bool hasFrequencyCorrection(int, size_t) const override { return true; }
    void setFrequencyCorrection(int, size_t, double ppm) override { d_ppm = static_cast<int>(ppm); }
    double getFrequencyCorrection(int, size_t) const override { return d_ppm; }
    double getFrequency(int, size_t) const override { return d_frequency; }
    SoapySDR::RangeList getFrequencyRange(int, size_t) const override { return {{24e6, 1764e6}}; }
    void setGain(int, size_t, double gain) override
    {
        std::cerr << "replay: gain " << gain << "\n";
    }
    std::vector<std::string> listGains(int, size_t) const override { return {"LNA", "VGA"}; }
    SoapySDR::Range getGainRange(int, size_t, const std::string&) const override { return {0, 25}; }
    void setGain(int, size_t, const std::string& name, double gain) override
    {
        std::cerr << "replay: gain " << name << " " << gain << "\n";
    }
    std::vector<std::string> listAntennas(int, size_t) const override { return {"RX", "HF"}; }
    void setAntenna(int, size_t, const std::string& name) override
    {
        std::cerr << "replay: antenna " << name << "\n";
    }
    SoapySDR::ArgInfoList getSettingInfo() const override
    {
        SoapySDR::ArgInfo bias_tee;
        bias_tee.key = "biastee";
        return {bias_tee};
    }
    void writeSetting(const std::string& key, const std::string& value) override
    {
        std::cerr << "replay: " << key << " " << value << "\n";
    }

    SoapySDR::Stream* setupStream(int, const std::string&, const std::vector<size_t>&,
                                  const SoapySDR::Kwargs&) override
    {
        std::cerr << "replay: ppm " << d_ppm << "\n";
        return reinterpret_cast<SoapySDR::Stream*>(this);
    }

    int readStream(SoapySDR::Stream*, void* const* buffers, size_t wanted, int& flags, long long&,
                   long) override
    {
        flags = 0;
        if (d_round == number_in("JED_REPLAY_STALL")) {
            std::this_thread::sleep_for(std::chrono::milliseconds(100));
            return SOAPY_SDR_TIMEOUT;
        }
        if (clock::now() > d_due + buffered) {
            const bool has_started = d_due != clock::time_point();
            d_due = clock::now();
            if (has_started) {
                std::cerr << "replay: not read in time\n";
                return SOAPY_SDR_OVERFLOW;
            }
        }
        wanted = std::min<size_t>(wanted, 16384);
        constexpr size_t size = sizeof(std::complex<float>);
        const size_t count =
            d_file.read(static_cast<char*>(buffers[0]), wanted * size).gcount() / size;
        if (count == 0) {
            d_file.clear();
            d_file.seekg(0);
            if (++d_round == number_in("JED_REPLAY_RETUNE"))
                d_frequency += 1e6;
            return SOAPY_SDR_OVERFLOW;
        }
        d_band.add_to(static_cast<std::complex<float>*>(buffers[0]), count, d_rate);
        d_due += std::chrono::nanoseconds(static_cast<long long>(1e9 * count / d_rate));
        std::this_thread::sleep_until(d_due);
        return static_cast<int>(count);
    }

private:
    std::ifstream d_file{std::getenv("JED_REPLAY_FILE"), std::ios::binary};
    double d_rate = 1e6, d_frequency = 0;
    int d_round = 0, d_ppm = 0;
    clock::time_point d_due;
    band d_band;
};

const SoapySDR::Registry registration(
    "jedreplay", [](const SoapySDR::Kwargs& asked) { return SoapySDR::KwargsList{asked}; },
    [](const SoapySDR::Kwargs&) -> SoapySDR::Device* { return new replay; }, SOAPY_SDR_ABI_VERSION);

} // namespace
