#include "scheduler/report/json.hpp"
#include "scheduler/report/text.hpp"
#include "tests/scheduler/support.hpp"

// The parser's messages list the keys and words that it takes, so the schema is held against them.
namespace ladle::scheduler {
namespace {

const Json& schema() {
  static const Json json = Json::parse(read_file(LADLE_SOURCE_DIR "/configs/jobs.schema.json"));
  return json;
}

// For each of the schema's maps, a job file that is sound but for what stands in place of the @.
const std::map<std::string, std::string> places{
    {"resources", "{jobs: [], resources: {@}}"},
    {"job", "jobs: [{@, generate: {keys: 1, output: o}}]"},
    {"sort", "jobs: [sort: {@, <<: {input: i, output: o}}]"},
    {"solve", "jobs: [solve: {@, <<: {a: i, output: o}}]"},
    {"generate", "jobs: [generate: {@, <<: {keys: 1, output: o}}]"},
    {"source_map", "jobs: [sort: {input: {@, <<: {file: i}}, output: o}]"},
    {"key_map", "jobs: [sort: {by: {@}, input: i, output: o}]"},
    {"groups", "jobs: [sort: {groups: {@}, input: i, output: o}]"},
};

std::string message_for(std::string place, const std::string& member) {
  return error_of([&] { parse(place.replace(place.find('@'), 1, member)); });
}

std::string keys_of(const Json& map) {
  std::vector<std::string> keys;
  for (const auto& property : map["properties"].items()) keys.push_back(property.key());
  return "The keys here are: " + join(keys, ", ") + ".";
}

TEST(Schema, HasTheParsersKeys) {
  EXPECT_TRUE(contains(message_for("@", "unheard: 1"), keys_of(schema())));
  std::size_t maps = 0;
  for (const auto& definition : schema()["definitions"].items()) {
    if (!definition.value().contains("properties")) continue;
    ++maps;
    EXPECT_TRUE(contains(message_for(places.at(definition.key()), "unheard: 1"),
                         keys_of(definition.value())));
  }
  EXPECT_EQ(maps, places.size());
}

TEST(Schema, HasTheParsersWords) {
  int choices = 0;
  for (const auto& [name, place] : places) {
    for (const auto& property : schema()["definitions"][name]["properties"].items()) {
      const Json& value =
          property.value().contains("anyOf") ? property.value()["anyOf"][0] : property.value();
      if (!value.contains("enum")) continue;
      ++choices;
      auto words = value["enum"].get<std::vector<std::string>>();
      const std::string last = words.back();
      words.pop_back();
      const std::string more = property.key() == "kind" ? ", keys: null, matrix: 1" : "";
      EXPECT_TRUE(
          contains(message_for(place, property.key() + ": unheard" + more),
                   "must be " + (words.empty() ? last : join(words, ", ") + " or " + last) + ","));
    }
  }
  EXPECT_EQ(choices, 13);
}

}  // namespace
}  // namespace ladle::scheduler
