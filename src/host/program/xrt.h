// The device, through XRT's native API.

#include <xrt/xrt_bo.h>
#include <xrt/xrt_device.h>
#include <xrt/xrt_kernel.h>

#include <set>
#include <thread>

class Device {
  public:
    std::deque<Buffer> buffers;

    Device(unsigned index, const std::string &file) try : device(index), program(device.load_xclbin(file)) {
    } catch (const std::exception &error) {
        fail("cannot load " + file + ": " + error.what());
    }

    const Buffer &buffer(const std::string &name, const std::string &type, const std::string &shape, Bytes bytes) {
        return buffers.emplace_back(Buffer{name, type, shape, std::move(bytes)});
    }

    // Launches of one queue run in order, and those of different queues together.
    void launch(unsigned queue, const std::string &name, const std::vector<Argument> &arguments) try {
        xrt::kernel kernel(device, program, name);
        Launch launch{name, xrt::run(kernel), {}};
        for (int at = 0; at < int(arguments.size()); at++) {
            const Argument &argument = arguments[at];
            if (argument.buffer) {
                const int bank = kernel.group_id(at);
                Copies &own = copies[argument.buffer];
                // A port may move whole words of 64 bytes.
                const size_t size = (std::max<size_t>(argument.buffer->bytes.size(), 1) + 63) / 64 * 64;
                if (!own.in_bank.count(bank)) own.in_bank.emplace(bank, xrt::bo(device, size, bank));
                own.queues.insert(queue);
                if (launch.banks.emplace(argument.buffer, bank).first->second != bank || (own.in_bank.size() > 1 && own.queues.size() > 1))
                    fail("the arguments that take " + argument.buffer->name + " must share a bank");
                launch.run.set_arg(at, own.in_bank.at(bank));
            } else if (argument.size) {
                launch.run.set_arg(at, static_cast<const void *>(argument.value.data()), argument.size);
            }
        }
        queues[queue].push_back(launch);
    } catch (const std::exception &error) {
        fail("cannot prepare " + name + ": " + error.what());
    }

    // For a kernel that never ends.
    void start(const std::string &name) { endless.emplace_back(xrt::kernel(device, program, name)).start(); }

    void run() {
        for (auto &[buffer, own] : copies) send(*buffer, buffer->bytes, own.in_bank.begin()->first);
        std::vector<std::thread> threads;
        for (auto &queue : queues)
            threads.emplace_back([this, &queue] {
                for (Launch &launch : queue.second) run(launch);
            });
        for (std::thread &thread : threads) thread.join();
        for (Buffer &buffer : buffers)
            if (copies.count(&buffer)) buffer.bytes = fetch(buffer);
    }

  private:
    // A buffer on the device. One that meets ports in several banks moves between them.
    struct Copies {
        std::map<int, xrt::bo> in_bank;
        std::set<unsigned> queues;
        int current = 0;
    };

    struct Launch {
        std::string name;
        xrt::run run;
        std::map<const Buffer *, int> banks;
    };

    void send(const Buffer &buffer, const Bytes &bytes, int bank) {
        Copies &own = copies.at(&buffer);
        xrt::bo &memory = own.in_bank.at(own.current = bank);
        memory.write(bytes.data(), bytes.size(), 0);
        memory.sync(XCL_BO_SYNC_BO_TO_DEVICE);
    }

    Bytes fetch(const Buffer &buffer) {
        Copies &own = copies.at(&buffer);
        Bytes bytes(buffer.bytes.size());
        own.in_bank.at(own.current).sync(XCL_BO_SYNC_BO_FROM_DEVICE);
        own.in_bank.at(own.current).read(bytes.data(), bytes.size(), 0);
        return bytes;
    }

    void run(Launch &launch) try {
        for (auto &[buffer, bank] : launch.banks)
            if (copies.at(buffer).current != bank) send(*buffer, fetch(*buffer), bank);
        launch.run.start();
        if (launch.run.wait() != ERT_CMD_STATE_COMPLETED) fail(launch.name + " did not complete");
    } catch (const std::exception &error) {
        fail("cannot run " + launch.name + ": " + error.what());
    }

    xrt::device device;
    xrt::uuid program;
    std::map<const Buffer *, Copies> copies;
    std::map<unsigned, std::vector<Launch>> queues;
    std::deque<xrt::run> endless;
};
