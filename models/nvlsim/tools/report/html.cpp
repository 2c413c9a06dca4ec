#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "nvlsim/base/core/ids.h"
#include "nvlsim/tools/report/page.h"

namespace nvlsim::report {

// The files of assets/ and Chart.js, which CMakeLists.txt turns into these.
extern const char* const kChartJs;
extern const char* const kChartLicence;
extern const char* const kFabricJs;
extern const char* const kLayoutJs;
extern const char* const kPlotsJs;
extern const char* const kReportCss;
extern const char* const kReportHtml;
extern const char* const kReportJs;

namespace {

using Json = nlohmann::json;

Json write(const std::vector<Tick>& ticks) {
  Json json = Json::array();
  for (const auto& [value, label] : ticks) json.push_back({{"value", value}, {"label", label}});
  return json;
}

Json write(const Axis& axis) {
  return {{"label", axis.label}, {"logarithmic", axis.logarithmic}, {"ticks", write(axis.ticks)}};
}

Json write(const Line& line) {
  constexpr std::array kStyles{"joined", "dots", "rings", "steps", "bars"};
  Json points = Json::array();
  for (const Point& point : line.points) {
    points.push_back({{"x", point.x}, {"y", point.y}});
    if (point.interval) points.back()["interval"] = *point.interval;
  }
  return {{"label", line.label}, {"style", kStyles[index(line.style)]}, {"points", std::move(points)}};
}

Json write(const Plot& plot) {
  Json lines = Json::array();
  for (const Line& line : plot.lines) lines.push_back(write(line));
  return {{"kind", "plot"},        {"x", write(plot.x)},
          {"y", write(plot.y)},    {"lines", std::move(lines)},
          {"legend", plot.legend}, {"marks", write(plot.marks)}};
}

Json write(const Shares& shares) {
  Json parts = Json::array();
  for (const auto& [key, label, percents] : shares.parts)
    parts.push_back({{"key", key}, {"label", label}, {"percents", percents}});
  return {{"kind", "shares"}, {"axis", shares.axis}, {"bars", shares.bars}, {"parts", std::move(parts)}};
}

Json write(const Table& table) { return {{"kind", "table"}, {"head", table.head}, {"rows", table.rows}}; }

/// There can be twenty thousand links, so each is a short list.
Json write(const FabricMap& map) {
  const auto rounded = [](double percent) { return std::round(percent * 1000) / 1000; };
  Json links = Json::array();
  for (const auto& [near, far, out, back, health] : map.links)
    links.push_back({near, far, rounded(out), rounded(back), health});
  return {{"kind", "fabric"}, {"links", std::move(links)}};
}

Json write(const Section& section) {
  Json figures = Json::array();
  for (const Figure& figure : section.figures) {
    figures.push_back({{"id", figure.id},
                       {"title", figure.title},
                       {"caption", figure.caption},
                       {"body", std::visit([](const auto& body) { return write(body); }, figure.body)}});
  }
  return {{"title", section.title}, {"figures", std::move(figures)}};
}

/// Without a '<', no name can end the element that holds the JSON.
std::string as_script_data(const Json& json) {
  std::string text;
  for (const char c : json.dump(-1, ' ', false, Json::error_handler_t::replace))
    text += c == '<' ? "\\u003c" : std::string_view(&c, 1);
  return text;
}

}  // namespace

std::string to_html(const Page& page) {
  Json json{{"title", page.title}, {"findings", Json::array()}, {"sections", Json::array()}};
  for (const auto& [subject, text] : page.findings)
    json["findings"].push_back({{"subject", subject}, {"text", text}});
  for (const Section& section : page.sections) json["sections"].push_back(write(section));
  return fmt::format(fmt::runtime(kReportHtml), fmt::arg("style", kReportCss),
                     fmt::arg("page", as_script_data(json)), fmt::arg("chart_licence", kChartLicence),
                     fmt::arg("chart", kChartJs), fmt::arg("plots", kPlotsJs), fmt::arg("layout", kLayoutJs),
                     fmt::arg("fabric", kFabricJs), fmt::arg("report", kReportJs));
}

}  // namespace nvlsim::report
