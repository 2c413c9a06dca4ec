// The part of Python's pickle machine that builds plain data.
#include <algorithm>
#include <bit>
#include <unordered_map>

#include "nvlsim/base/core/input_error.h"
#include "nvlsim/data/trace/limits.h"
#include "nvlsim/data/trace/value.h"

namespace nvlsim {
namespace {

using Type = Value::Type;

enum class Opcode : std::uint8_t {
  Mark = '(',
  EmptyTuple = ')',
  Stop = '.',
  Float = 'G',
  Int4 = 'J',
  Int1 = 'K',
  Int2 = 'M',
  None = 'N',
  LongString = 'T',
  ShortString = 'U',
  LongUnicode = 'X',
  EmptyList = ']',
  Append = 'a',
  AppendMarked = 'e',
  Get1 = 'h',
  Get4 = 'j',
  Put1 = 'q',
  Put4 = 'r',
  SetItem = 's',
  TupleOfMarked = 't',
  SetMarked = 'u',
  EmptyDict = '}',
  Protocol = 0x80,
  Tuple1 = 0x85,
  Tuple2 = 0x86,
  Tuple3 = 0x87,
  True = 0x88,
  False = 0x89,
  Long = 0x8a,
  ShortUnicode = 0x8c,
  Memoize = 0x94,
  Frame = 0x95
};

class Unpickler {
 public:
  Unpickler(std::string_view bytes, ValuePool& pool) : rest_(bytes), pool_(pool) {}

  const Value& run() {
    for (auto opcode = next_opcode(); opcode != Opcode::Stop; opcode = next_opcode()) execute(opcode);
    return *stack_[top(1)]->value;
  }

 private:
  struct Object {
    Value* value;
    std::int64_t weight = 1;  // its size if nothing were shared
    bool is_shared = false;
  };

  Opcode next_opcode() { return static_cast<Opcode>(take_unsigned(1)); }

  void execute(Opcode opcode) {
    switch (opcode) {
      case Opcode::Protocol: take(1); break;
      case Opcode::Frame: take(8); break;
      case Opcode::Mark: marks_.push_back(stack_.size()); break;
      case Opcode::None: push(Type::Null); break;
      case Opcode::True: push(Type::Integer).whole = 1; break;
      case Opcode::False: push(Type::Integer); break;
      case Opcode::Int1: push(Type::Integer).whole = take_unsigned(1); break;
      case Opcode::Int2: push(Type::Integer).whole = take_unsigned(2); break;
      case Opcode::Int4: push(Type::Integer).whole = take_signed(4); break;
      case Opcode::Long: push(Type::Integer).whole = take_signed(take_unsigned(1)); break;
      case Opcode::Float:
        push(Type::Real).real = std::bit_cast<double>(__builtin_bswap64(take_unsigned(8)));
        break;
      case Opcode::ShortString:
      case Opcode::ShortUnicode: push_text(take(take_unsigned(1))); break;
      case Opcode::LongString:
      case Opcode::LongUnicode: push_text(take(take_unsigned(4))); break;
      case Opcode::EmptyTuple:
      case Opcode::EmptyList: push(Type::List); break;
      case Opcode::EmptyDict: push(Type::Map); break;
      case Opcode::Tuple1: make_tuple(top(1)); break;
      case Opcode::Tuple2: make_tuple(top(2)); break;
      case Opcode::Tuple3: make_tuple(top(3)); break;
      case Opcode::TupleOfMarked: make_tuple(take_mark()); break;
      case Opcode::Append: fill(Type::List, top(1)); break;
      case Opcode::AppendMarked: fill(Type::List, take_mark()); break;
      case Opcode::SetItem: fill(Type::Map, top(2)); break;
      case Opcode::SetMarked: fill(Type::Map, take_mark()); break;
      case Opcode::Put1: remember(take_unsigned(1)); break;
      case Opcode::Put4: remember(take_unsigned(4)); break;
      case Opcode::Memoize: remember(std::ssize(memo_)); break;
      case Opcode::Get1: recall(take_unsigned(1)); break;
      case Opcode::Get4: recall(take_unsigned(4)); break;
      default:
        throw InputError(
            "the pickle has opcode 0x{:02x}, which is not plain data; nvlsim reads only dicts, lists, "
            "tuples, strings and numbers, and never runs a pickle",
            static_cast<int>(opcode));
    }
    if (stack_.size() + marks_.size() + memo_.size() > kMostRecordValues) throw too_large();
  }

  static InputError damaged() { return InputError("the pickle is damaged"); }
  static InputError too_large() {
    return InputError("the pickle holds more than the limit of {} values", kMostRecordValues);
  }

  std::string_view take(std::size_t bytes) {
    if (bytes > rest_.size()) throw InputError("the pickle is truncated");
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
    return taken;
  }

  /// Little-endian. Of a longer number, such as a hash, the low 64 bits.
  std::int64_t take_unsigned(std::size_t bytes) {
    std::uint64_t number = 0;
    const std::string_view digits = take(bytes);
    for (std::size_t i = bytes; i-- > 0;) number = number << 8 | static_cast<unsigned char>(digits[i]);
    return static_cast<std::int64_t>(number);
  }

  std::int64_t take_signed(std::size_t bytes) {
    const std::size_t unused_bits = bytes > 0 && bytes < 8 ? 64 - 8 * bytes : 0;
    return take_unsigned(bytes) << unused_bits >> unused_bits;
  }

  Value& push(Type type) {
    stack_.push_back(&objects_.emplace_back(Object{&pool_.add(type)}));
    return *stack_.back()->value;
  }

  void push_text(std::string_view text) {
    push(Type::Text).text = text;
    stack_.back()->weight += std::ssize(text) / 16;
  }

  /// Where the topmost `count` objects start.
  std::size_t top(std::size_t count) const {
    if (count > stack_.size()) throw damaged();
    return stack_.size() - count;
  }

  std::size_t take_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) throw damaged();
    const std::size_t mark = marks_.back();
    marks_.pop_back();
    return mark;
  }

  /// Moves the objects from `first` on into the container below them. One that is shared already stays as it
  /// is, which rules out cycles.
  void fill(Type type, std::size_t first) {
    if (first == 0) throw damaged();
    Object& container = *stack_[first - 1];
    if (container.value->type != type || container.is_shared) throw damaged();
    if (type == Type::Map && (stack_.size() - first) % 2 != 0) throw damaged();
    for (std::size_t i = first; i < stack_.size(); ++i) {
      container.value->items.push_back(stack_[i]->value);
      container.weight += stack_[i]->weight;
    }
    stack_.resize(first);
  }

  void make_tuple(std::size_t first) {
    push(Type::List);
    std::rotate(stack_.begin() + static_cast<std::ptrdiff_t>(first), std::prev(stack_.end()), stack_.end());
    fill(Type::List, first + 1);
  }

  void remember(std::int64_t key) { memo_[key] = stack_[top(1)]; }

  void recall(std::int64_t key) {
    const auto found = memo_.find(key);
    if (found == memo_.end()) throw damaged();
    // Dumps share their stack frames, but a few bytes could also stand for more than anyone can walk through.
    constexpr std::int64_t kMostRecalled = 32 * kMostRecordValues;
    recalled_weight_ += found->second->weight;
    if (recalled_weight_ > kMostRecalled) throw too_large();
    found->second->is_shared = true;
    stack_.push_back(found->second);
  }

  std::string_view rest_;
  ValuePool& pool_;
  std::deque<Object> objects_;
  std::vector<Object*> stack_;
  std::vector<std::size_t> marks_;
  std::unordered_map<std::int64_t, Object*> memo_;
  std::int64_t recalled_weight_ = 0;
};

}  // namespace

const Value& parse_pickle(std::string_view bytes, ValuePool& pool) { return Unpickler(bytes, pool).run(); }

}  // namespace nvlsim
