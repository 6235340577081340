#include "formats/tensors/pickle.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

namespace reins {
namespace {

// A tensor takes about 20 instructions. This bounds the memory that a damaged file can claim.
constexpr int kMaxPickleInstructions = 2'000'000;
// Each call copies its name and arguments, and a pickle can reuse them without limit, so both are bounded.
constexpr size_t kMaxPickleArguments = 8;
constexpr size_t kMaxPickleGlobalLength = 200;

enum class Opcode : uint8_t {
    Mark = '(',
    EmptyTuple = ')',
    Stop = '.',
    BinFloat = 'G',
    BinInt = 'J',
    BinInt1 = 'K',
    BinInt2 = 'M',
    None = 'N',
    BinPersId = 'Q',
    Reduce = 'R',
    BinString = 'T',
    ShortBinString = 'U',
    BinUnicode = 'X',
    EmptyList = ']',
    Append = 'a',
    Build = 'b',
    Global = 'c',
    Appends = 'e',
    BinGet = 'h',
    LongBinGet = 'j',
    BinPut = 'q',
    LongBinPut = 'r',
    SetItem = 's',
    Tuple = 't',
    SetItems = 'u',
    EmptyDict = '}',
    Proto = 0x80,
    Tuple1 = 0x85,
    Tuple2 = 0x86,
    Tuple3 = 0x87,
    NewTrue = 0x88,
    NewFalse = 0x89,
    Long1 = 0x8A,
    ShortBinUnicode = 0x8C,
    StackGlobal = 0x93,
    Memoize = 0x94,
    Frame = 0x95,
};

class PickleMachine {
public:
    PickleMachine(ByteReader& in, const std::function<bool(const std::string&)>& is_allowed)
        : in_(in), is_allowed_(is_allowed) {}

    Pickle run() {
        for (int done = 0; done < kMaxPickleInstructions; ++done) {
            const auto opcode = Opcode{in_.number<uint8_t>()};
            if (opcode == Opcode::Stop) {
                pickle_.root = &top();
                return std::move(pickle_);
            }
            execute(opcode);
        }
        throw WeightsError("its pickle is far too long for a list of tensors", kSaveAsSafetensors);
    }

private:
    using Kind = PickleValue::Kind;
    using Items = std::vector<const PickleValue*>;

    static void require(bool condition) {
        if (!condition) throw WeightsError("its pickle is damaged");
    }

    void push(PickleValue value) { stack_.push_back(&pickle_.values.emplace_back(std::move(value))); }
    void push_integer(int64_t number) { push({.kind = Kind::Integer, .number = number}); }
    void push_text(uint64_t size) { push({.kind = Kind::Text, .text = std::string(in_.take(size))}); }
    void push_sequence(Items items) { push({.kind = Kind::Sequence, .items = std::move(items)}); }

    void push_long(std::string_view bytes) {
        if (bytes.size() > sizeof(int64_t)) return push({.kind = Kind::Opaque, .text = std::string(bytes)});
        int64_t number = !bytes.empty() && (bytes.back() & 0x80) != 0 ? -1 : 0;
        std::memcpy(&number, bytes.data(), bytes.size());
        push_integer(number);
    }

    void push_global(std::string_view module, std::string_view name) {
        std::string global = fmt::format("{}.{}", module.substr(0, kMaxPickleGlobalLength),
                                         name.substr(0, kMaxPickleGlobalLength));
        if (!is_allowed_(global)) {
            std::ranges::replace_if(
                global, [](char c) { return c < ' ' || c > '~'; }, '?');
            throw WeightsError(
                fmt::format("its pickle refers to {}, but Reins loads only tensors and runs no code", global),
                kSaveAsSafetensors);
        }
        push({.kind = Kind::Global, .text = std::move(global)});
    }

    void push_memoized(uint32_t key) {
        require(memo_.contains(key));
        stack_.push_back(memo_[key]);
    }

    void push_call(Kind kind, const std::string& name, const PickleValue& arguments) {
        require(arguments.kind == Kind::Sequence && arguments.items.size() <= kMaxPickleArguments);
        push({.kind = kind, .text = name, .items = arguments.items});
    }

    PickleValue& top() {
        require(!stack_.empty());
        return *stack_.back();
    }

    Items pop(size_t count) {
        require(count <= stack_.size());
        Items items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
        stack_.resize(stack_.size() - count);
        return items;
    }

    Items pop_to_mark() {
        require(!marks_.empty() && marks_.back() <= stack_.size());
        const size_t count = stack_.size() - marks_.back();
        marks_.pop_back();
        return pop(count);
    }

    void append(const Items& items) {
        require(top().kind == Kind::Sequence);
        top().items.insert(top().items.end(), items.begin(), items.end());
    }

    void set_entries(const Items& items) {
        require((top().kind == Kind::Dictionary || top().kind == Kind::Call) && items.size() % 2 == 0);
        for (size_t i = 0; i < items.size(); i += 2) top().entries.emplace_back(items[i], items[i + 1]);
    }

    std::string_view line() {
        const std::string_view text = in_.take(in_.rest().find('\n'));
        in_.take(1);
        return text;
    }

    void memoize(uint32_t key) { memo_[key] = &top(); }

    void execute(Opcode opcode) {
        // clang-format off
        switch (opcode) {
        case Opcode::Proto:           in_.take(1); return;
        case Opcode::Frame:           in_.take(8); return;
        case Opcode::Mark:            return marks_.push_back(stack_.size());
        case Opcode::None:            return push({});
        case Opcode::NewTrue:         return push_integer(1);
        case Opcode::NewFalse:        return push_integer(0);
        case Opcode::BinInt:          return push_integer(in_.number<int32_t>());
        case Opcode::BinInt1:         return push_integer(in_.number<uint8_t>());
        case Opcode::BinInt2:         return push_integer(in_.number<uint16_t>());
        case Opcode::Long1:           return push_long(in_.take(in_.number<uint8_t>()));
        case Opcode::BinFloat:        return push({.kind = Kind::Opaque, .text = std::string(in_.take(8))});
        case Opcode::BinString:
        case Opcode::BinUnicode:      return push_text(in_.number<uint32_t>());
        case Opcode::ShortBinString:
        case Opcode::ShortBinUnicode: return push_text(in_.number<uint8_t>());
        case Opcode::EmptyList:
        case Opcode::EmptyTuple:      return push_sequence({});
        case Opcode::Tuple1:          return push_sequence(pop(1));
        case Opcode::Tuple2:          return push_sequence(pop(2));
        case Opcode::Tuple3:          return push_sequence(pop(3));
        case Opcode::Tuple:           return push_sequence(pop_to_mark());
        case Opcode::Append:          return append(pop(1));
        case Opcode::Appends:         return append(pop_to_mark());
        case Opcode::EmptyDict:       return push({.kind = Kind::Dictionary});
        case Opcode::SetItem:         return set_entries(pop(2));
        case Opcode::SetItems:        return set_entries(pop_to_mark());
        case Opcode::BinPut:          return memoize(in_.number<uint8_t>());
        case Opcode::LongBinPut:      return memoize(in_.number<uint32_t>());
        case Opcode::Memoize:         return memoize(memo_.size());
        case Opcode::BinGet:          return push_memoized(in_.number<uint8_t>());
        case Opcode::LongBinGet:      return push_memoized(in_.number<uint32_t>());
        case Opcode::BinPersId:       return push_call(Kind::Persistent, "", *pop(1)[0]);
        case Opcode::Build:           pop(1); return;  // an object's attributes: a state dict's version numbers
            // clang-format on
            case Opcode::Global: {
                const std::string_view module = line();
                return push_global(module, line());
            }
            case Opcode::StackGlobal: {
                const Items parts = pop(2);
                return push_global(parts[0]->text, parts[1]->text);
            }
            case Opcode::Reduce: {
                const Items parts = pop(2);
                require(parts[0]->kind == Kind::Global);
                return push_call(Kind::Call, parts[0]->text, *parts[1]);
            }
            default:
                throw WeightsError(
                    fmt::format("its pickle has the instruction 0x{:02x}, so it is damaged or holds "
                                "more than tensors",
                                static_cast<int>(opcode)),
                    kSaveAsSafetensors);
        }
    }

    ByteReader& in_;
    const std::function<bool(const std::string&)>& is_allowed_;
    Pickle pickle_;
    std::vector<PickleValue*> stack_;
    std::vector<size_t> marks_;
    std::unordered_map<uint32_t, PickleValue*> memo_;
};

}  // namespace

Pickle read_pickle(ByteReader& in, const std::function<bool(const std::string&)>& is_allowed) {
    return PickleMachine(in, is_allowed).run();
}

}  // namespace reins
