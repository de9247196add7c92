// SPDX-License-Identifier: GPL-3.0-or-later
// A SoapySDR driver, "jedreplay", that plays the cf32 file named by JED_REPLAY_FILE over and over,
// with an overflow each time round.
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Formats.hpp>
#include <SoapySDR/Registry.hpp>

#include <chrono>
#include <complex>
#include <cstdlib>
#include <fstream>
#include <thread>

namespace
{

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
    void setSampleRate(int, size_t, double rate) override { d_rate = rate; }
    double getSampleRate(int, size_t) const override { return d_rate; }

    SoapySDR::Stream* setupStream(int, const std::string&, const std::vector<size_t>&,
                                  const SoapySDR::Kwargs&) override
    {
        return reinterpret_cast<SoapySDR::Stream*>(this);
    }

    int readStream(SoapySDR::Stream*, void* const* buffers, size_t wanted, int& flags, long long&,
                   long) override
    {
        flags = 0;
        constexpr size_t size = sizeof(std::complex<float>);
        const size_t count =
            d_file.read(static_cast<char*>(buffers[0]), wanted * size).gcount() / size;
        if (count == 0) {
            d_file.clear();
            d_file.seekg(0);
            return SOAPY_SDR_OVERFLOW;
        }
        std::this_thread::sleep_for(std::chrono::duration<double>(count / d_rate));
        return static_cast<int>(count);
    }

private:
    std::ifstream d_file{std::getenv("JED_REPLAY_FILE"), std::ios::binary};
    double d_rate = 1e6;
};

const SoapySDR::Registry registration(
    "jedreplay", [](const SoapySDR::Kwargs& asked) { return SoapySDR::KwargsList{asked}; },
    [](const SoapySDR::Kwargs&) -> SoapySDR::Device* { return new replay; }, SOAPY_SDR_ABI_VERSION);

} // namespace
