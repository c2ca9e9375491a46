// GDB's remote protocol against bad input, and the history. tests/e2e/test_gdb.py has the real GDB.
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "support/card_rig.h"
#include "support/random.h"
#include "tools/gdb/kernel_inferior.h"
#include "tools/gdb/threads.h"
#include "tools/gdb/x280_inferior.h"

namespace ttcpu::test {
namespace {

using debug::framed;
using debug::PacketParser;

std::vector<std::string> parse(std::string_view bytes) {
    PacketParser parser;
    std::vector<std::string> events;
    for (const char byte : bytes) {
        const PacketParser::Event event = parser.take(byte);
        if (event == PacketParser::Event::kPacket) events.push_back(parser.packet());
        if (event == PacketParser::Event::kRefused) events.emplace_back("refused");
    }
    return events;
}

TEST(GdbPackets, BadOnesAreRefusedAndTheNextIsRead) {
    const std::string longest(debug::kLongestPacket, 'x');
    const std::vector<std::string> wanted{"refused", "refused", "refused", longest, "g"};
    EXPECT_EQ(parse("$g#00$g#zz" + framed(longest + "x") + framed(longest) + "$cut short" + framed("g")), wanted);
}

std::string draw_packet(Random& random, u32 thread) {
    constexpr std::string_view kStarts[] = {"?",
                                            "g",
                                            "m",
                                            "M",
                                            "P",
                                            "Z",
                                            "z",
                                            "Z2,",
                                            "Hg",
                                            "Hc",
                                            "T",
                                            "c",
                                            "s",
                                            "bc",
                                            "bs",
                                            "vCont;",
                                            "vCont;r",
                                            "Z0,",
                                            "vCont;s:",
                                            "qXfer:threads:read::",
                                            "qXfer:libraries:read::",
                                            "qXfer:features:read:target.xml:",
                                            "qttcpu.",
                                            "Hgp1.",
                                            "Hgp2.",
                                            "Hcp2.",
                                            "vCont;c:p",
                                            "qttcpu.p1.1:touch",
                                            "qttcpu.p1.1:window:"};
    constexpr std::string_view kWords[] = {",",           ",",
                                           ",",           ":",
                                           ";",           "=",
                                           "-1",          "c",
                                           "00000000",    "fffffffff",
                                           ":view:dst",   ":view:noc",
                                           ":view:waits", ":view:buffers",
                                           ":view:src",   ":view:semaphores",
                                           ":view:lregs"};
    std::string text(kStarts[random.below(std::size(kStarts))]);
    for (u32 left = random.below(6); left != 0; --left) {
        if (left % 2 == 0) text += kWords[random.below(std::size(kWords))];
        if (left % 2 == 1)
            text += formatted("{:x}", random.among({thread, thread, random.below(8), kData, random.word(),
                                                    ~random.sparse(3), 0xFFB0'0000 + random.sparse(2) % 0x50'0000}));
    }
    if (random.one_in(8)) text[random.below(u32(text.size()))] = char(random.between(0x80, 0xFF));
    return random.one_in(16) ? framed(text).substr(random.below(4), random.below(20)) + "xx" : framed(text);
}

TEST(GdbServer, AnswersAnythingAndThenLetsTheCardGoOn) {
    for (u64 seed = 1; seed <= 8; ++seed) {
        CardRig card(seed % 2 == 0 ? "p150" : "n150");
        metal::HostRecords host;
        const Scene scene{card.machine, {.launch_count = 1}, host};
        std::array<int, 2> ends{};
        ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
        debug::RemoteProtocol protocol(ends[0]);
        debug::KernelInferior server(protocol);
        debug::X280Inferior harts;
        protocol.add(server, 1);
        protocol.add(harts, 2);
        harts.aim_at(&card.machine);
        debug::RunControl control(scene, server.images, server);
        server.aim_at(&control.target);
        const Coordinate core = card.worker(1);
        Program program;
        program.store(kResults, 1);
        program.halt();
        card.run(core, program);
        const debug::Stop stop{Processor{
            card.machine.topology().floorplan(0).id(card.machine.topology().floorplan(0).find(0, packed(core))), 0}};

        Random random(seed);
        std::string input, output;
        for (u32 n = 0; n < 2000; ++n) input += draw_packet(random, debug::thread_of(stop.processor));
        input += framed(formatted("Hgp1.{:x}", debug::thread_of(stop.processor))) + framed("M40000,2:beef") +
                 framed("m40000,2") + framed("D");
        std::jthread writer([&] { EXPECT_EQ(write(ends[1], input.data(), input.size()), ssize_t(input.size())); });
        std::jthread reader([&] {
            std::array<char, 4096> part{};
            for (ssize_t count = 0; (count = read(ends[1], part.data(), part.size())) > 0;)
                output.append(part.data(), count);
        });
        u32 resumptions = 0;
        while (server.on_stop(stop))
            if (++resumptions % 4 == 0 && !protocol.owes_answer()) protocol.serve(harts, {});
        reader.join();
        writer.join();
        close(ends[1]);
        EXPECT_GT(resumptions, 10U);
        EXPECT_TRUE(output.ends_with(framed("beef") + "+" + framed("OK"))) << output.substr(output.size() - 40);
    }
}

TEST(GdbServer, KeepsAnInterruptThatComesDuringAStop) {
    std::array<int, 2> ends{};
    ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    debug::RemoteProtocol protocol(ends[0]);
    debug::KernelInferior server(protocol);
    protocol.add(server, 1);
    const std::string input = "\x03" + framed("c") + framed("c");
    ASSERT_EQ(write(ends[1], input.data(), input.size()), ssize_t(input.size()));
    ASSERT_TRUE(server.on_stop({}));
    EXPECT_TRUE(server.wants_stop());
    ASSERT_TRUE(server.on_stop({.signal = debug::Signal::kInterrupt}));
    EXPECT_FALSE(server.wants_stop());
    close(ends[1]);
}

TEST(GdbHistory, GoesBothWaysAndForgetsTheOldest) {
    debug::History history(10'000);
    u32 pc = 0, result = 0;
    std::array<u8, 64> memory{};
    for (u32 n = 1; n <= 200; ++n) {
        history.begin_instruction({pc}, pc, result, false);
        history.note_write({.bytes = memory.size(), .agent = debug::Agent::kProcessor}, memory.data());
        memory.fill(u8(n));
        result = pc = n;
        history.retire_instruction();
    }
    history.go_to(*history.find({190}));
    EXPECT_EQ((std::array<u32, 3>{pc, result, memory[63]}), (std::array<u32, 3>{190, 190, 190}));
    history.go_to(0);
    EXPECT_GT(pc, 100U);
    EXPECT_EQ(memory[0], pc);
    history.go_to(debug::History::kPresent);
    EXPECT_EQ((std::array<u32, 3>{pc, result, memory[63]}), (std::array<u32, 3>{200, 200, 200}));
}

}  // namespace
}  // namespace ttcpu::test
