// What a report says, as plain values. assets/report.js only draws them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace nvlsim::report {

struct Tick {
  double value;
  std::string label;
};

struct Axis {
  std::string label;  // with the unit
  bool logarithmic = false;
  std::vector<Tick> ticks;  // round numbers if there are none
};

struct Point {
  double x;
  double y;
  std::optional<std::pair<double, double>> interval;
};

/// Dots are filled, and rings are open.
enum class LineStyle : std::uint8_t { Joined, Dots, Rings, Steps, Bars };

struct Line {
  std::string label;
  std::vector<Point> points;
  LineStyle style = LineStyle::Joined;
};

/// The points of bars have the numbers of their ticks as x.
struct Plot {
  Axis x;
  Axis y;
  std::vector<Line> lines;
  std::vector<Tick> marks;  // moments to point out
  std::string legend;       // what the lines' labels are values of
};

/// Bars that each add up to 100%.
struct Shares {
  struct Part {
    std::string key;  // picks the colour
    std::string label;
    std::vector<double> percents;  // by bar
  };

  std::string axis;
  std::vector<std::string> bars;
  std::vector<Part> parts;
};

struct Table {
  std::vector<std::string> head;
  std::vector<std::vector<std::string>> rows;
};

struct FabricMap {
  struct Link {
    std::string near;
    std::string far;
    double percent_out;
    double percent_back;
    std::string health;  // empty if sound
  };

  std::vector<Link> links;
};

struct Figure {
  std::string id;
  std::string title;
  std::string caption;
  std::variant<Plot, Shares, Table, FabricMap> body;
};

struct Section {
  std::string title;
  std::vector<Figure> figures;
};

struct Finding {
  std::string subject;  // empty where there is only one
  std::string text;
};

struct Page {
  std::string title;
  std::vector<Finding> findings;
  std::vector<Section> sections;
};

/// One file that needs no other, and no network.
std::string to_html(const Page& page);

}  // namespace nvlsim::report
