#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfInputFile.h>
#include <ImfOutputFile.h>
#include <ImfStdIO.h>
#include <ImfThreading.h>
#include <half.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <stdexcept>
#include <vector>

extern "C" {
#include "common/exr.h"
#include "common/parallel.h"
}

namespace
{

constexpr int longest_side = 1 << 16;

class memory_stream : public Imf::IStream
{
  public:
    memory_stream(const char *name, struct bytes file) : Imf::IStream(name), bytes(file)
    {
    }

    bool read(char *into, int count) override
    {
        if (count < 0 || at > bytes.size || size_t(count) > bytes.size - at)
            throw Iex::InputExc("The file ends early.");
        std::memcpy(into, bytes.data + at, count);
        at += count;
        return at < bytes.size;
    }

    uint64_t tellg() override
    {
        return at;
    }

    void seekg(uint64_t place) override
    {
        at = place;
    }

  private:
    struct bytes bytes;
    uint64_t at = 0;
};

std::string channel_name(uint32_t channel, uint32_t channels)
{
    return channels == 1 ? "Y" : std::string(1, "RGBA"[channel]);
}

/* What stands before "R" in the first layer that has colour: nothing in most files. False if none has. */
bool find_colour(const Imf::ChannelList &list, std::string &prefix)
{
    std::set<std::string> layers;
    list.layers(layers);
    layers.insert("");
    return std::any_of(layers.begin(), layers.end(), [&](const std::string &layer) {
        prefix = layer.empty() ? "" : layer + ".";
        return list.findChannel(prefix + "R") && list.findChannel(prefix + "G") && list.findChannel(prefix + "B");
    });
}

void read_pixels(Imf::InputFile &input, const exr_image &image)
{
    const Imf::ChannelList &list = input.header().channels();
    std::string prefix;
    bool grey = image.channels == 1 || !find_colour(list, prefix);
    if (grey && (!list.findChannel("Y") || list.findChannel("RY")))
        throw std::runtime_error("It has neither R, G and B channels nor Y alone.");

    Imath::Box2i window = input.header().dataWindow();
    Imf::FrameBuffer frame;
    for (uint32_t i = 0; i < image.channels; i++) {
        std::string name = !grey ? prefix + channel_name(i, image.channels) : i == 3 ? "A" : "Y";
        if (!frame.findSlice(name))
            frame.insert(name, Imf::Slice::Make(Imf::FLOAT, image.values + i, window, image.channels * sizeof(float), 0,
                                                1, 1, 1.0));
    }
    input.setFrameBuffer(frame);
    input.readPixels(window.min.y, window.max.y);
    for (size_t i = 0; grey && image.channels > 1 && i < size_t(image.width) * image.height; i++)
        std::fill_n(image.values + i * image.channels + 1, 2, image.values[i * image.channels]);
}

std::string encode(const exr_image &image, Imf::PixelType type, const void *values, size_t value_size)
{
    Imf::Header header(image.width, image.height);
    Imf::FrameBuffer frame;
    for (uint32_t i = 0; i < image.channels; i++) {
        header.channels().insert(channel_name(i, image.channels), Imf::Channel(type));
        frame.insert(channel_name(i, image.channels),
                     Imf::Slice::Make(type, static_cast<const char *>(values) + i * value_size, header.dataWindow(),
                                      image.channels * value_size));
    }
    Imf::StdOSStream stream;
    {
        Imf::OutputFile output(stream, header); /* whole only once it is destroyed */
        output.setFrameBuffer(frame);
        output.writePixels(image.height);
    }
    return stream.str();
}

} // namespace

bool exr_read(const char *name, struct bytes file, uint32_t channels, size_t pixel_limit, struct exr_image *image,
              struct error *error)
{
    static std::once_flag limits_set;
    std::call_once(limits_set, [] {
        Imf::Header::setMaxImageSize(longest_side, longest_side);
        Imf::Header::setMaxTileSize(longest_side / 16, longest_side / 16);
    });
    *image = {};
    try {
        memory_stream stream(name, file);
        Imf::InputFile input(stream);
        Imath::V2i last = input.header().dataWindow().size();
        *image = {uint32_t(last.x + 1), uint32_t(last.y + 1), channels, nullptr};
        size_t pixels = size_t(image->width) * image->height;
        if (pixels > pixel_limit)
            return fail(error, "%s: has %zu pixels, and the limit is %zu; scale it down", name, pixels, pixel_limit);
        image->values = static_cast<float *>(allocate(pixels * channels, sizeof(float)));
        read_pixels(input, *image);
        return true;
    } catch (const std::exception &fault) {
        free(image->values);
        *image = {};
        return fail(error, "%s: cannot be read as OpenEXR: %s", name, fault.what());
    }
}

bool exr_write(const struct exr_image *image, bool halves, struct bytes *file, struct error *error)
{
    try {
        /* Compression is most of an export's time, and the library divides it by blocks of rows. */
        static std::once_flag threads_started;
        std::call_once(threads_started, Imf::setGlobalThreadCount, int(parallel_threads()));
        std::vector<half> narrow(halves ? size_t(image->width) * image->height * image->channels : 0);
        for (size_t i = 0; i < narrow.size(); i++)
            narrow[i] = std::clamp(image->values[i], -float(HALF_MAX), float(HALF_MAX));
        std::string data = halves ? encode(*image, Imf::HALF, narrow.data(), sizeof(half))
                                  : encode(*image, Imf::FLOAT, image->values, sizeof(float));
        *file = {static_cast<unsigned char *>(duplicate(data.data(), data.size(), 1)), data.size()};
        return true;
    } catch (const std::exception &fault) {
        return fail_system(error, "an OpenEXR image could not be written: %s", fault.what());
    }
}
