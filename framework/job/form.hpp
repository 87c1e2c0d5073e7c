#pragma once

// A form says how a value is written in a job file. Forms nest, and that of a map is a table of its
// fields. From that one table come the parser, the schema, a job's sources and its fingerprint.

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "framework/io/elements/source.hpp"
#include "framework/job/value.hpp"

namespace ladle::form {

// A piece of JSON Schema, and the definitions that it refers to.
struct Schema {
  std::string json;
  std::map<std::string, std::string> definitions;

  Schema named(const std::string& name) const;  // a reference to it, as a definition
  Schema described(const std::string& description) const;
  Schema listed() const;  // it, or a list of it
  Schema either(const Schema& other) const;
};

// What a value means, however it was typed.
struct Settings {
  std::string text;  // outputs store its hash, so it must not change between releases
  std::vector<Source> sources;

  Settings& operator+=(const Settings& more);
};

template <class S>
struct Table;

template <class T>
struct Form {
  std::function<T(const Value&)> read;
  std::function<Settings(const T&)> settings;
  Schema schema;
  std::shared_ptr<const Table<T>> table = nullptr;  // of a map
};

Form<bool> flag();
Form<Index> integer(Index least, Index most = std::numeric_limits<Index>::max());
Form<Bytes> size();
Form<double> number();
Form<std::string> name();
Form<std::string> text(std::function<std::string(const Value&)> read);

Settings text_settings(const std::string& text);
Schema words_schema(const std::vector<std::string>& words);

// One of some words, in any letter case. Its settings hold the word, never an enum's ordinal.
template <class T>
Form<T> choice(const std::vector<std::pair<std::string, T>>& choices) {
  std::vector<std::string> words;
  words.reserve(choices.size());
  for (const auto& option : choices) words.push_back(option.first);
  return {[=](const Value& value) { return choices[value.word_among(words)].second; },
          [=](const T& chosen) {
            for (const auto& [word, meaning] : choices) {
              if (meaning == chosen) return Settings{word};
            }
            return Settings{};
          },
          words_schema(words)};
}

// A list, or one item without the brackets.
template <class T>
Form<std::vector<T>> list(const Form<T>& item, bool may_be_empty = true) {
  return {[read = item.read, may_be_empty](const Value& value) {
            std::vector<T> items;
            for (const Value& one : value.items()) items.push_back(read(one));
            if (items.empty() && !may_be_empty) {
              value.refuse("`" + value.key() + "` needs at least one item.");
            }
            return items;
          },
          [settings = item.settings](const std::vector<T>& items) {
            Settings all{"["};
            for (const T& one : items) (all += settings(one)) += {","};
            return all += {"]"};
          },
          item.schema.listed()};
}

// A list of words, each of which sets a member of S.
template <class S>
Form<S> switches(const std::vector<std::pair<std::string, bool S::*>>& words) {
  const Form<std::vector<bool S::*>> members = list(choice(words));
  return {[=](const Value& value) {
            S set;
            for (const auto member : members.read(value)) set.*member = true;
            return set;
          },
          [=](const S& set) {
            std::vector<bool S::*> on;
            for (const auto& word : words) {
              if (set.*word.second) on.push_back(word.second);
            }
            return members.settings(on);
          },
          members.schema};
}

// A map, or a short form of it that `read` understands.
template <class T, class Read>
Form<T> abbreviated(const Form<T>& map, const Schema& short_form, Read read) {
  return {[read_map = map.read, read](const Value& value) {
            return value.is(Node::Kind::map) ? read_map(value) : T(read(value));
          },
          map.settings, short_form.either(map.schema), map.table};
}

// For a value that may be left out.
template <class T>
Form<std::optional<T>> optional(const Form<T>& form) {
  return {form.read,
          [settings = form.settings](const std::optional<T>& value) {
            return value ? settings(*value) : Settings{};
          },
          form.schema};
}

// A row of a map's table: a key, and the member of S that it sets.
template <class S>
struct Field {
  using Read = std::function<void(const Value&, S&)>;

  template <class Member>
  Field(std::string name, Member S::*member, const Form<Member>& form,
        const std::string& description)
      : key(std::move(name)),
        schema(form.schema.described(description)),
        read([member, its = form.read](const Value& value, S& to) { to.*member = its(value); }),
        settings([member, its = form.settings](const S& from) { return its(from.*member); }) {}

  template <class T>
  Field(std::string name, std::optional<T> S::*member, const Form<T>& form,
        const std::string& description)
      : Field(std::move(name), member, optional(form), description) {}

  // One that is no part of the settings.
  Field(std::string name, Schema its_schema, Read its_read)
      : key(std::move(name)), schema(std::move(its_schema)), read(std::move(its_read)) {}

  std::string key;
  Schema schema;
  Read read;
  std::function<Settings(const S&)> settings = [](const S&) { return Settings{}; };
};

// The keys that a map must have.
struct Presence {
  std::vector<std::string> all_of;
  std::vector<std::string> any_of;
  std::vector<std::string> one_of;

  void check(const Members& members) const;
};

Schema map_schema(const std::vector<std::pair<std::string, Schema>>& fields,
                  const Presence& presence);

// A map's table of fields.
template <class S>
struct Table {
  std::string name;  // in the schema
  std::vector<Field<S>> fields;
  Presence presence;
  std::function<void(const Members&, S&)> finish;  // for what involves several fields

  void read(const Value& value, S& to) const {
    std::vector<std::string> keys;
    keys.reserve(fields.size());
    for (const Field<S>& field : fields) keys.push_back(field.key);
    const Members members(value, keys);
    presence.check(members);
    for (const Field<S>& field : fields) {
      if (const auto given = members[field.key]) field.read(*given, to);
    }
    if (finish) finish(members, to);
  }

  // Defaults are left out, so that a key that a later release adds leaves outputs up to date.
  Settings settings(const S& from) const {
    static const S defaults{};
    Settings all{"{"};
    for (const Field<S>& field : fields) {
      const Settings one = field.settings(from);
      if (one.text != field.settings(defaults).text) ((all += {field.key + "="}) += one) += {";"};
    }
    return all += {"}"};
  }

  Schema schema() const {
    std::vector<std::pair<std::string, Schema>> schemas;
    schemas.reserve(fields.size());
    for (const Field<S>& field : fields) schemas.emplace_back(field.key, field.schema);
    return map_schema(schemas, presence).named(name);
  }
};

// Its functions share the table: copies would multiply with every level of nesting.
template <class S>
Form<S> map(const Table<S>& table) {
  const auto shared = std::make_shared<const Table<S>>(table);
  return {[shared](const Value& value) {
            S read;
            shared->read(value, read);
            return read;
          },
          [shared](const S& from) { return shared->settings(from); }, table.schema(), shared};
}

// A table that reads a map's keys into a member of S, and can take more. They add no settings.
template <class S, class Member>
Table<S> embedded(const std::string& name, Member S::*member, const Form<Member>& map) {
  Table<S> table{name, {}, map.table->presence};
  for (const Field<Member>& field : map.table->fields) {
    table.fields.emplace_back(field.key, field.schema,
                              [=](const Value& value, S& to) { field.read(value, to.*member); });
  }
  table.finish = [member, finish = map.table->finish](const Members& members, S& to) {
    if (finish) finish(members, to.*member);
  };
  return table;
}

}  // namespace ladle::form
