#include <algorithm>
#include <functional>
#include <set>

#include "nvlsim/base/core/parameter_set.h"
#include "nvlsim/base/core/text.h"
#include "nvlsim/base/core/units.h"
#include "nvlsim/tools/study/arguments.h"
#include "nvlsim/tools/study/record.h"
#include "nvlsim/tools/study/study.h"

namespace nvlsim {
namespace {

constexpr std::int64_t kDefaultTrials = 100;
constexpr std::int64_t kMostFaultsPerTrial = 100;

void refuse_reserved_option(const std::string& name) {
  if (name == "seed") throw InputError("a study sets --seed itself; give it `seeds = 5` or `seeds = [3, 7]`");
  for (const std::string_view output : {"out", "vcd", "timeline", "log-packets", "dry-run", "help", "h"}) {
    if (name == output)
      throw InputError("--{} has no place in a study; add it to the command of one point, run alone", name);
  }
}

/// The key in the spelling that `nvlsim params` or --help gives it, without the dashes.
std::string study_key(std::string_view typed) {
  typed = trim(typed);
  typed.remove_prefix(std::min(typed.find_first_not_of('-'), typed.size()));
  if (typed.empty() || printable(typed) != typed)
    throw InputError("expected the name of a parameter or an option");
  std::string key = canonical(typed);
  if (key.starts_with("fault.")) return key;
  if (key.find('.') != std::string::npos) {
    std::vector<std::string> keys;
    for (const ParameterRecord& record : ParameterSet().records()) keys.push_back(record.key);
    return keys[choose("parameter", typed, keys)];
  }
  for (const std::string_view own : {"seeds", "samples", "faults_per_trial", "slowed_above"}) {
    if (key == own) throw InputError("{} belongs at the top of the file, above the first [table]", key);
  }
  std::ranges::replace(key, '_', '-');
  refuse_reserved_option(key);
  if (key == "plugin") throw InputError("a plug-in is code, so only the study's `command` may load one");
  return key;
}

void check_command(std::string_view text) {
  Arguments words = split_arguments(text);
  if (!words.empty() && words.front() == "nvlsim") words.erase(words.begin());
  choose("command for a study", words.empty() ? "" : words.front(), {"run", "bench", "traffic", "burn-in"});
  for (const std::string& word : words) {
    if (printable(word) != word)
      throw InputError("found {}; expected no control characters", in_quotes(word));
    if (word.starts_with("--") || word == "-h") refuse_reserved_option(word.substr(word == "-h" ? 1 : 2));
  }
}

Assignment assignment_of(const std::string& key, const TomlValue& value) {
  if (key != "command") return {key, value_text(value)};
  value.read(check_command);
  return {key, value.text()};
}

/// Unquoted dots make tables of a key, and these are opened again. Ranges and draws stay whole.
void for_each_key(const TomlValue& table,
                  const std::function<void(const std::string&, const TomlValue&)>& visit,
                  const std::string& prefix = "") {
  for (const TomlValue& member : table.members()) {
    const std::string typed = prefix + member.key();
    if (member.is_table() && !ValueSeries::is_range(member) && !ValueDraw::is_draw(member)) {
      if (member.members().empty()) throw InputError("{}: the table is empty", member.where());
      for_each_key(member, visit, typed + '.');
    } else {
      visit(with_context(member.line(), [&] { return study_key(typed); }), member);
    }
  }
}

std::int64_t read_count(const TomlValue& value, std::int64_t least, std::int64_t most) {
  return value.read(
      [&](std::string_view text) { return require_in_range(parse_integer(text), least, most); });
}

ValueSeries read_seeds(const TomlValue& value) {
  if (!value.is_table() && !value.is_list()) return ValueSeries(read_count(value, 1, kMostPoints));
  ValueSeries seeds(value);
  for (const std::int64_t position : seeds.landmarks())
    with_context(value.where(), [&] { require_in_range(parse_integer(seeds[position]), 0, kLargestSize); });
  return seeds;
}

/// As --fault takes it: no blanks, and a list in brackets.
std::string fault_value_text(const TomlValue& value) {
  std::vector<std::string> items;
  for (const TomlValue& item : value.items()) std::erase(items.emplace_back(value_text(item)), ' ');
  return value.is_list() ? fmt::format("[{}]", join(items, ",")) : items.front();
}

/// `value` means something only in a study of the kind `needed`.
void require_kind(StudyKind needed, StudyKind kind, const TomlValue& value) {
  if (kind != needed) throw InputError("{} is for `nvlsim {}`", value.where(), command_of(needed));
}

FaultPattern read_fault_pattern(const TomlValue& table, StudyKind kind) {
  FaultPattern pattern{.where = table.where()};
  for (const TomlValue& member : table.members()) {
    const std::string key = canonical(member.key());
    if (key == "weight") {
      require_kind(StudyKind::Campaign, kind, member);
      pattern.weight = member.read(parse_number);
      if (pattern.weight < 1e-9 || pattern.weight > 1e9)
        throw InputError("{}: found {}; expected 1e-9 to 1e9", member.where(), pattern.weight);
    } else if (member.is_table()) {
      pattern.keys.push_back({member.where(), key, ValueDraw(member)});
    } else {
      pattern.keys.push_back({member.where(), key, fault_value_text(member)});
    }
  }
  return pattern;
}

Search read_search(const TomlValue& table) {
  table.allow_only({"key", "values", "measure", "at_least", "at_most", "best"});
  const auto parse_measure = [](std::string_view name) {
    return measure_names()[choose("measure", name, measure_names())];
  };
  Search search{.where = table.at("values").where(),
                .key = table.at("key").read(study_key),
                .values = ValueSeries(table.at("values")),
                .measure = table.at("measure").read(parse_measure)};
  const auto has = [&](const char* key) { return int{table.find(key) != nullptr}; };
  if (has("at_least") + has("at_most") + has("best") != 1)
    throw InputError("{}: expected either at_least or at_most, or best", table.where());
  using enum Search::Goal;
  if (const TomlValue* best = table.find("best")) {
    search.goal = best->read([](std::string_view text) {
      return choose("best", text, {"highest", "lowest"}) == 0 ? Highest : Lowest;
    });
    return search;
  }
  search.goal = has("at_least") > 0 ? AtLeast : AtMost;
  search.bound = table.at(search.goal == AtLeast ? "at_least" : "at_most").read([&](std::string_view text) {
    text = trim(text);
    search.relative = text.ends_with('%');
    return search.relative ? parse_number(text.substr(0, text.size() - 1)) / 100 : parse_number(text);
  });
  return search;
}

class StudyReader {
 public:
  StudyReader(const std::string& path, StudyKind kind)
      : file_(read_toml_file(path)), study_{.kind = kind, .path = path} {}

  Study read() {
    file_.allow_only({"command", "system", "faults", "seeds", "samples", "set", "vary", "point", "fault",
                      "search", "faults_per_trial", "slowed_above"});
    for (const auto& [key, kind] : {std::pair("search", StudyKind::Sweep),
                                    {"faults_per_trial", StudyKind::Campaign},
                                    {"slowed_above", StudyKind::Campaign}}) {
      if (const TomlValue* value = file_.find(key)) require_kind(kind, study_.kind, *value);
    }

    read_fixed();
    if (const TomlValue* tables = file_.find("fault")) {
      for (const TomlValue& table : tables->items())
        study_.faults.push_back(read_fault_pattern(table, study_.kind));
    }
    if (const TomlValue* tables = file_.find("point")) read_listed(*tables);
    if (const TomlValue* table = file_.find("vary")) read_variables(*table);
    if (const TomlValue* table = file_.find("search")) read_searched(*table);
    if (study_.kind == StudyKind::Campaign) read_campaign();
    if (const TomlValue* seeds = file_.find("seeds")) study_.seeds = read_seeds(*seeds);
    read_samples();
    require_command();
    return std::move(study_);
  }

 private:
  Assignment fix(const std::string& key, const TomlValue& value,
                 const std::vector<Assignment>& earlier) const {
    require_target(key, value);
    if (std::ranges::count(earlier, key, &Assignment::key) > 0)
      throw InputError("{}: {} is given twice", value.line(), key);
    return assignment_of(key, value);
  }

  void require_target(const std::string& key, const TomlValue& value) const {
    if (key.starts_with("fault.") && file_.find("fault") == nullptr)
      throw InputError("{}: {} needs a [[fault]] in this file to apply to", value.line(), key);
  }

  void require_new(const std::string& key, const TomlValue& value) const {
    require_target(key, value);
    if (std::ranges::count(study_.varied_keys(), key) > 0)
      throw InputError("{}: {} is varied twice", value.line(), key);
  }

  void read_fixed() {
    const auto add = [&](const std::string& key, const TomlValue& value) {
      study_.fixed.push_back(fix(key, value, study_.fixed));
    };
    for (const char* key : {"command", "system", "faults"}) {
      if (const TomlValue* value = file_.find(key)) add(key, *value);
    }
    if (const TomlValue* table = file_.find("set")) for_each_key(*table, add);
  }

  void read_listed(const TomlValue& tables) {
    for (const TomlValue& table : tables.items()) {
      ListedPoint& point = study_.listed.emplace_back(ListedPoint{table.where()});
      for_each_key(table, [&](const std::string& key, const TomlValue& value) {
        point.assignments.push_back(fix(key, value, point.assignments));
      });
    }
  }

  void read_variables(const TomlValue& table) {
    for_each_key(table, [&](const std::string& key, const TomlValue& value) {
      require_new(key, value);
      if (key == "command") {
        for (const TomlValue& command : value.items()) command.read(check_command);
      }
      using Values = std::variant<ValueSeries, ValueDraw>;
      study_.variables.push_back(
          {value.where(), key,
           ValueDraw::is_draw(value) ? Values(ValueDraw(value)) : Values(ValueSeries(value))});
    });
  }

  void read_searched(const TomlValue& table) {
    Search search = read_search(table);
    require_new(search.key, table.at("key"));
    if (search.key == "command")
      throw InputError("{}: expected a parameter or an option", table.at("key").where());
    study_.search = std::move(search);
  }

  void read_campaign() {
    study_.seeds = ValueSeries(kDefaultTrials);
    if (const TomlValue* count = file_.find("faults_per_trial"))
      study_.faults_per_trial = static_cast<int>(read_count(*count, 1, kMostFaultsPerTrial));
    if (const TomlValue* ratio = file_.find("slowed_above")) {
      study_.slowed_above = ratio->read(parse_number);
      if (study_.slowed_above < 1)
        throw InputError("{}: found {}; expected a ratio such as 1.01", ratio->where(), study_.slowed_above);
    }
  }

  void read_samples() {
    const auto drawn = std::ranges::find_if(study_.variables, [](const Variable& variable) {
      return std::holds_alternative<ValueDraw>(variable.values);
    });
    const TomlValue* samples = file_.find("samples");
    if (samples == nullptr && drawn != study_.variables.end())
      throw InputError("{} is drawn at random; say how often, as in `samples = 100`", drawn->where);
    if (samples == nullptr) return;
    if (drawn == study_.variables.end())
      throw InputError("{}: nothing in [vary] is drawn by uniform, log_uniform or one_of", samples->where());
    study_.samples = read_count(*samples, 1, kMostPoints);
  }

  void require_command() const {
    const auto names_it = [](const std::vector<Assignment>& assignments) {
      return std::ranges::count(assignments, "command", &Assignment::key) > 0;
    };
    if (names_it(study_.fixed) || std::ranges::count(study_.variables, "command", &Variable::key) > 0) return;
    if (study_.listed.empty() || !std::ranges::all_of(study_.listed, names_it, &ListedPoint::assignments))
      throw InputError("{}: the key 'command' is missing", file_.where());
  }

  TomlValue file_;
  Study study_;
};

}  // namespace

std::vector<std::string> Study::varied_keys() const {
  std::vector<std::string> keys;
  std::set<std::string> seen;
  for (const ListedPoint& point : listed) {
    for (const Assignment& assignment : point.assignments) {
      if (seen.insert(assignment.key).second) keys.push_back(assignment.key);
    }
  }
  for (const Variable& variable : variables) keys.push_back(variable.key);
  if (search) keys.push_back(search->key);
  return keys;
}

Study read_study(const std::string& path, StudyKind kind) { return StudyReader(path, kind).read(); }

}  // namespace nvlsim
