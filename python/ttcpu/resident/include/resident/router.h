// Routed messages. A sender writes into its own small ring at the receiver, which empties the rings into its own queue
// in DRAM whenever it takes a packet or waits for room. So each word has one writer, and no NoC atomic is needed.
#pragma once

#include "resident/channels.h"

#if ON_READER
namespace resident {
namespace detail {

class Post {
public:
    enum Stage { kUnused, kOpen, kOver };
    static inline Stage stage;

    static void clear() {
        if (core->most_live == 0) return;
        volatile rt_mail& mail = *reinterpret_cast<volatile rt_mail*>(core->mail_address);
        for (uint32_t peer = core->command.first, end = peer + core->command.count; peer < end; ++peer) {
            clear(mail.heard[peer]);
            clear(mail.told[peer]);
            mail.written[peer] = 0;
        }
        mail.over.value = 0;
    }

    /// Ends a message of the packet, and gives this core its place in the quota.
    void consume(uint32_t line = __builtin_LINE()) {
        settle(line);
        ++consumed_;
        ++quota_;
    }

protected:
    Post(const Command& command, uint32_t bytes, uint32_t line)
        : mail_(*reinterpret_cast<volatile rt_mail*>(core->mail_address)),
          first_(command.first),
          end_(command.first + command.size),
          own_(command.first + command.rank),
          bytes_(core->message_bytes),
          capacity_(core->most_live),
          quota_(command.split(capacity_).count) {
        if (capacity_ == 0 || bytes > bytes_) give_up(RT_NO_ROUTING, bytes, line);
        if (stage != kUnused) give_up(RT_ROUTING_LEFT, 0, line);
        stage = kOpen;
        queue_ = page_address(core->queues_address, own_, capacity_ * bytes_);
    }

    bool create(uint32_t line) {
        if (stage != kOpen) give_up(RT_ROUTING_LEFT, 0, line);
        if (quota_ == 0) return false;
        --quota_;
        ++created_;
        return true;
    }

    void settle(uint32_t line) {
        if (unsettled_-- == 0) give_up(RT_SETTLED_TWICE, 0, line);
    }

    /// Where to put a message for `launch`.
    [[gnu::noinline]] uint32_t make_room(uint32_t peer, uint32_t line) {
        const uint32_t full = mail_.written[peer] - RT_MAIL_RING;
        const volatile rt_word &freed = mail_.heard[peer].freed, &bell = mail_.bell.value;
        while (fence(), freed == full) {
            publish(line);
            wait([&] { return freed != full || bell != 0; }, RT_RECEIVER, peer - first_, line);
            collect(line);
        }
        if (leaving_ == RT_PACKET) publish(line);
        return message(leaving_);
    }

    [[gnu::noinline]] void launch(uint32_t peer) {
        const uint32_t written = mail_.written[peer];
        fence();
        noc_async_write(message(leaving_++), on_core(peer, in_ring(own_, written)), bytes_);
        if (written == mail_.told[peer].sent) mail_.untold[untold_++] = peer;
        mail_.written[peer] = written + 1;
    }

    /// The size of the next packet, or 0 when no message is left on any core.
    [[gnu::noinline]] uint32_t next_packet(uint32_t line) {
        if (unsettled_ != 0) give_up(RT_MESSAGES_LOST, unsettled_, line);
        const volatile rt_word &bell = mail_.bell.value, &over = mail_.over.value;
        while (stage == kOpen) {
            publish(line);
            collect(line);
            if (queued_ != 0) return unsettled_ = dequeue(line);
            if (mail_.told[first_].consumed != consumed_) {
                tell(first_, &rt_news::consumed, consumed_);
                raise(first_, mail_.bell);
                write_barrier(line);
            }
            if (own_ == first_ && is_all_consumed()) {
                for (uint32_t peer = first_ + 1; peer < end_; ++peer) raise(peer, mail_.over);
            } else {
                wait([&] { return bell != 0 || over != 0; }, RT_MESSAGES, 0, line);
                if (over == 0) continue;
            }
            clear();
            stage = kOver;
        }
        return 0;
    }

    uint32_t in_packet(uint32_t n) const { return message(RT_PACKET + n); }

private:
    static void clear(volatile rt_news& news) {
        news.sent = 0;
        news.freed = 0;
        news.created = 0;
        news.consumed = 0;
    }

    uint32_t message(uint32_t n) const { return address_of(&mail_ + 1) + n * bytes_; }
    uint32_t in_ring(uint32_t sender, uint32_t n) const {
        return message(2 * RT_PACKET + sender * RT_MAIL_RING + n % RT_MAIL_RING);
    }

    void tell(uint32_t peer, rt_word rt_news::* what, uint32_t value) {
        mail_.told[peer].*what = value;
        fence();
        noc_async_write(address_of(&(mail_.told[peer].*what)), on_core(peer, address_of(&(mail_.heard[own_].*what))),
                        4);
    }

    /// It takes the route of the news before it, and so lands later.
    static void raise(uint32_t peer, volatile rt_cell& flag) {
        noc_async_write(address_of(&core->one), on_core(peer, address_of(&flag)), 4);
    }

    /// The first core hears of a new message before its receiver does.
    void publish(uint32_t line) {
        if (leaving_ == 0) return;
        if (mail_.told[first_].created != created_) tell(first_, &rt_news::created, created_);
        write_barrier(line);
        for (uint32_t n = 0; n < untold_; ++n) {
            const uint32_t peer = mail_.untold[n];
            tell(peer, &rt_news::sent, mail_.written[peer]);
            raise(peer, mail_.bell);
        }
        write_barrier(line);
        leaving_ = untold_ = 0;
    }

    void collect(uint32_t line) {
        fence();
        if (mail_.bell.value == 0) return;
        mail_.bell.value = 0;
        fence();
        for (uint32_t peer = first_; peer < end_; ++peer) {
            const uint32_t sent = mail_.heard[peer].sent, freed = mail_.told[peer].freed;
            if (sent == freed) continue;
            for (uint32_t n = freed; n != sent; ++n)
                noc_async_write(in_ring(peer, n), queue_ + (head_ + queued_++) % capacity_ * bytes_, bytes_);
            write_barrier(line);
            tell(peer, &rt_news::freed, sent);
        }
        write_barrier(line);
    }

    uint32_t dequeue(uint32_t line) {
        uint32_t count = queued_ < RT_PACKET ? queued_ : RT_PACKET;
        if (count > capacity_ - head_) count = capacity_ - head_;
        noc_async_read(queue_ + head_ * bytes_, in_packet(0), count * bytes_);
        read_barrier(line);
        head_ = (head_ + count) % capacity_;
        queued_ -= count;
        return count;
    }

    /// No more is ever consumed than created, and both only rise. So they are equal, read in this order, only at the
    /// end.
    bool is_all_consumed() const {
        uint32_t consumed = 0, created = end_ - first_;
        for (uint32_t peer = first_; peer < end_; ++peer) consumed += mail_.heard[peer].consumed;
        fence();
        for (uint32_t peer = first_; peer < end_; ++peer) created += mail_.heard[peer].created;
        return consumed == created;
    }

    volatile rt_mail& mail_;
    const uint32_t first_, end_, own_, bytes_, capacity_;
    uint64_t queue_ = 0;
    uint32_t quota_, head_ = 0, queued_ = 0, leaving_ = 0, untold_ = 0, unsettled_ = 0, created_ = 0;
    uint32_t consumed_ = 1;  // a core's opening counts as a message
};

}  // namespace detail

/// Every core of the group makes one, and takes packets until there is none.
template <class Message>
class Router : public detail::Post {
    static_assert(__is_trivially_copyable(Message) && sizeof(Message) <= 256);

public:
    explicit Router(const Command& command, uint32_t line = __builtin_LINE()) : Post(command, sizeof(Message), line) {}

    /// A new message. False if this core's quota is spent.
    [[nodiscard]] bool send(uint32_t rank, const Message& message, uint32_t line = __builtin_LINE()) {
        if (!create(line)) return false;
        post(rank, message, line);
        return true;
    }

    /// Passes on a message of the packet, changed or not.
    void forward(uint32_t rank, const Message& message, uint32_t line = __builtin_LINE()) {
        settle(line);
        post(rank, message, line);
    }

    /// The number of messages in the next packet, each of which needs one `forward` or `consume`. 0 ends the run.
    uint32_t take(uint32_t line = __builtin_LINE()) { return next_packet(line); }

    Message& operator[](uint32_t n) { return *reinterpret_cast<Message*>(in_packet(n)); }

private:
    void post(uint32_t rank, const Message& message, uint32_t line) {
        const uint32_t peer = detail::core_of(rank, line);
        *reinterpret_cast<Message*>(make_room(peer, line)) = message;
        launch(peer);
    }
};

}  // namespace resident
#endif
