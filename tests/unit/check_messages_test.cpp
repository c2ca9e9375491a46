// The checker's messages reach the right tiles, whenever their packets do.
#include "support/card_test.h"
#include "tools/check/messages.h"

namespace ttcpu::test {
namespace {

struct CheckMessages : testing::Test {
    /// The message's time is the packet's number.
    noc::Packet send(noc::Request request) {
        request.header.serial = ++issued;
        messages.add(request, {.time = issued});
        return request.header;
    }
    noc::Packet send_to(TileId receiver) { return send({.header = {.to = topology.node(receiver)}}); }
    u32 time_at(TileId receiver, const noc::Packet& packet) {
        const auto message = messages.take(receiver, packet);
        return message ? message->time : 0;
    }

    CardRig card{"p150"};
    const Topology& topology = card.machine.topology();
    check::Messages messages{topology};
    u32 issued = 0;
};

TEST_F(CheckMessages, APacketFindsItsOwnHoweverManyOvertakeIt) {
    const noc::Packet late = send_to(1);
    for (u32 round = 0; round < 70'000; ++round) {
        const noc::Packet prompt = send_to(1);
        messages.distribute(0);
        ASSERT_EQ(time_at(1, prompt), issued);
    }
    EXPECT_EQ(time_at(1, late), 1U);
    EXPECT_EQ(time_at(1, late), 0U);
}

TEST_F(CheckMessages, EachReceiverOfABroadcastTakesItInItsOwnTime) {
    const u32 rectangle = packed(topology.core(0)) << 12 | packed(topology.core(2));
    for (const bool includes_sender : {false, true}) {
        const noc::Packet packet =
            send({.header = {.is_broadcast = true, .rectangle = rectangle}, .includes_sender = includes_sender});
        EXPECT_EQ(time_at(0, packet), includes_sender ? issued : 0U);  // within the round
        messages.distribute(0);
        EXPECT_EQ(time_at(2, packet), issued);
        EXPECT_EQ(time_at(1, packet), issued);
        EXPECT_EQ(time_at(3, packet), 0U);
    }
}

}  // namespace
}  // namespace ttcpu::test
