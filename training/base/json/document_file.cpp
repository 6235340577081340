#include "base/json/document_file.h"

#include <fmt/format.h>
#include <strings.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>

#include "base/files/encoding.h"
#include "base/problem.h"

namespace reins {
namespace {

constexpr size_t kMaxDocumentBytes = 4 << 20;
constexpr size_t kMaxDocumentValues = 250000;
// Key lookup is linear in the number of keys.
constexpr size_t kMaxSectionKeys = 2000;
constexpr size_t kMaxDocumentDepth = 32;
constexpr const char* kCheckFileKind = "Check that it is a configuration, and not data.";
constexpr const char* kFixYaml =
    "Fix that line. A string that starts with a brace or a bracket needs quotes.";

// An invalid character ends the text with the byte 0xFF.
std::string decode_document(std::string bytes) {
    const std::string encoding = encoding_from_bom(bytes);
    std::string text;
    Utf8Converter(encoding.empty() ? "UTF-8" : encoding).convert(bytes, true, text);
    if (constexpr std::string_view mark = "\xEF\xBB\xBF"; text.starts_with(mark)) text.erase(0, mark.size());
    return text;
}

// Builds the document from parser events, so that parsing stops as soon as a limit is exceeded.
class DocumentBuilder {
public:
    explicit DocumentBuilder(const fs::path& file) : name_(file.string()) {}

    [[noreturn]] void refuse(const std::string& cause, const std::string& fix) const {
        throw InputError("", fmt::format("{} {}.", name_, cause), fix);
    }

    void set_line(int line) { line_ = line; }
    bool expects_key() const {
        return !open_.empty() && open_.back().node.value.is_object() && !open_.back().key;
    }
    Json finish() { return std::move(root_); }

    void key(const std::string& name, bool merges = false) {
        OpenContainer& section = open_.back();
        if (section.node.value.contains(name)) {
            refuse(fmt::format("has the key \"{}\" twice in one section{}", name,
                               line_ > 0 ? fmt::format(", again at line {}", line_) : ""),
                   "Keep one of the two.");
        }
        count_size(0, name.size());
        section.node.bytes += name.size();
        section.key = name;
        section.merges = merges;
    }

    void scalar(Json value, size_t anchor = 0) {
        const size_t bytes = value.is_string() ? value.get_ref<const std::string&>().size() : 0;
        count_size(1, bytes);
        attach({std::move(value), 1, bytes, 0}, anchor);
    }

    void open(Json empty, size_t anchor = 0) {
        require_value();
        count_size(1, 0);
        limit_depth(1);
        open_.push_back({{std::move(empty), 1, 0, 1}, anchor});
    }

    void close() {
        OpenContainer done = std::move(open_.back());
        open_.pop_back();
        // A section's own keys override merged keys, and an earlier merge overrides a later one.
        for (const Json& merged : done.merged) {
            if (!merged.is_object())
                refuse("merges a value that is not a section", "Follow << with an alias of a section.");
            for (const auto& [name, value] : merged.items()) {
                if (!done.node.value.contains(name)) insert(done.node.value, name, value);
            }
        }
        attach(std::move(done.node), done.anchor);
    }

    void alias(size_t anchor) {
        require_value();
        const auto found = anchored_.find(anchor);
        if (found == anchored_.end()) {
            refuse(fmt::format("has an alias at line {} that is inside its own anchor, or refers to a key",
                               line_),
                   "Replace the alias with its value.");
        }
        count_size(found->second.values, found->second.bytes);
        limit_depth(found->second.height);
        attach(found->second, 0);
    }

private:
    struct Node {
        Json value;
        size_t values = 0;
        size_t bytes = 0;
        size_t height = 0;
    };
    struct OpenContainer {
        Node node;
        size_t anchor = 0;
        std::optional<std::string> key = std::nullopt;
        bool merges = false;
        std::vector<Json> merged = {};
    };

    void require_value() const {
        if (expects_key())
            refuse(fmt::format("is not valid YAML at line {}: a key is not a string", line_), kFixYaml);
    }

    void limit_depth(size_t more) const {
        if (open_.size() + more > kMaxDocumentDepth)
            refuse(fmt::format("nests more than {} levels deep", kMaxDocumentDepth), kCheckFileKind);
    }

    void count_size(size_t values, size_t bytes) {
        values_ += values;
        bytes_ += bytes;
        if (values_ <= kMaxDocumentValues && bytes_ <= kMaxDocumentBytes) return;
        refuse(fmt::format("has more than {} values or {} MiB of text{}", kMaxDocumentValues,
                           kMaxDocumentBytes >> 20, anchored_.empty() ? "" : ", with its aliases expanded"),
               kCheckFileKind);
    }

    void insert(Json& section, const std::string& name, Json value) const {
        if (section.size() == kMaxSectionKeys)
            refuse(fmt::format("has more than {} keys in one section", kMaxSectionKeys), kCheckFileKind);
        section[name] = std::move(value);
    }

    void attach(Node node, size_t anchor) {
        if (anchor != 0) anchored_[anchor] = node;
        if (open_.empty()) {
            if (node.value.is_null()) return;
            if (!root_.is_null()) refuse("contains several YAML documents", "Remove the --- between them.");
            root_ = std::move(node.value);
            return;
        }
        OpenContainer& parent = open_.back();
        parent.node.values += node.values;
        parent.node.bytes += node.bytes;
        parent.node.height = std::max(parent.node.height, node.height + 1);
        if (parent.node.value.is_array()) {
            parent.node.value.push_back(std::move(node.value));
        } else if (!parent.merges) {
            insert(parent.node.value, *parent.key, std::move(node.value));
        } else if (node.value.is_array()) {
            parent.merged.insert(parent.merged.end(), node.value.begin(), node.value.end());
        } else {
            parent.merged.push_back(std::move(node.value));
        }
        parent.key.reset();
    }

    std::string name_;
    int line_ = 0;  // stays 0 for JSON, whose parser reports no line numbers
    std::vector<OpenContainer> open_;
    std::map<size_t, Node> anchored_;
    size_t values_ = 0;
    size_t bytes_ = 0;
    Json root_;
};

class JsonEvents : public nlohmann::json_sax<Json> {
public:
    explicit JsonEvents(DocumentBuilder& builder) : builder_(builder) {}

    bool null() override { return add_scalar(nullptr); }
    bool boolean(bool value) override { return add_scalar(value); }
    bool number_integer(int64_t value) override { return add_scalar(value); }
    bool number_unsigned(uint64_t value) override { return add_scalar(value); }
    bool number_float(double value, const std::string& /*text*/) override { return add_scalar(value); }
    bool string(std::string& value) override { return add_scalar(value); }
    bool binary(binary_t& /*value*/) override { return false; }
    bool start_object(size_t /*size*/) override { return open(Json::object()); }
    bool start_array(size_t /*size*/) override { return open(Json::array()); }
    bool end_object() override { return end_array(); }

    bool end_array() override {
        builder_.close();
        return true;
    }

    bool key(std::string& name) override {
        builder_.key(name);
        return true;
    }

    bool parse_error(size_t /*at*/, const std::string& /*token*/, const Json::exception& error) override {
        builder_.refuse("is not valid JSON: " + parse_failure(error).substr(0, 300),
                        "Fix the syntax there. A YAML file's name must end in .yaml or .yml.");
    }

private:
    bool add_scalar(Json value) {
        builder_.scalar(std::move(value));
        return true;
    }

    bool open(Json empty) {
        builder_.open(std::move(empty));
        return true;
    }

    DocumentBuilder& builder_;
};

Json from_yaml_scalar(const std::string& tag, const std::string& text) {
    const bool is_typed = tag.ends_with(":float") || tag.ends_with(":int") || tag.ends_with(":bool");
    if (tag != "?" && !is_typed) return text;  // quoted
    if (text == "true" || text == "True" || text == "TRUE") return true;
    if (text == "false" || text == "False" || text == "FALSE") return false;
    return number_or_string(text);
}

// yaml-cpp decodes the escapes \N and \_ to a single Latin-1 byte, inside text that is otherwise UTF-8.
std::string with_utf8_escapes(const std::string& scalar) {
    std::string text;
    int continuation_bytes = 0;
    for (const char byte : scalar) {
        const int ones = std::countl_one(static_cast<unsigned char>(byte));
        if (ones == 1 && continuation_bytes <= 0) text += '\xC2';
        continuation_bytes = ones == 1 ? continuation_bytes - 1 : ones - 1;
        text += byte;
    }
    return text;
}

class YamlEvents : public YAML::EventHandler {
public:
    explicit YamlEvents(DocumentBuilder& builder) : builder_(builder) {}

    void OnDocumentStart(const YAML::Mark& mark) override {
        // At a stray comma, yaml-cpp reports empty documents forever.
        if (std::exchange(document_start_, mark.pos) == mark.pos)
            throw YAML::ParserException(mark, "expected a key, but found punctuation");
    }
    void OnDocumentEnd() override {}

    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        at(mark).expects_key() ? builder_.key("null") : builder_.scalar(nullptr, anchor);
    }
    void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  const std::string& scalar) override {
        const std::string text = with_utf8_escapes(scalar);
        at(mark).expects_key() ? builder_.key(text, text == "<<" && tag == "?")
                               : builder_.scalar(from_yaml_scalar(tag, text), anchor);
    }
    void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override { at(mark).alias(anchor); }

    void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value /*style*/) override {
        at(mark).open(Json::array(), anchor);
    }
    void OnSequenceEnd() override { builder_.close(); }
    void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value /*style*/) override {
        at(mark).open(Json::object(), anchor);
    }
    void OnMapEnd() override { builder_.close(); }

private:
    DocumentBuilder& at(const YAML::Mark& mark) {
        builder_.set_line(mark.line + 1);
        return builder_;
    }

    DocumentBuilder& builder_;
    int document_start_ = -1;
};

bool is_indented_with_tab(const std::string& text, int index) {
    std::istringstream in(text);
    std::string line;
    for (int at = 0; at <= index && std::getline(in, line); ++at) {
    }
    return line.find('\t') < line.find_first_not_of(" \t");
}

void parse_yaml_document(const std::string& text, DocumentBuilder& builder) {
    std::istringstream in(text);
    YamlEvents events(builder);
    try {
        for (YAML::Parser parser(in); parser.HandleNextDocument(events);) {
        }
    } catch (const YAML::Exception& error) {
        // Text copied from a web page often has no-break spaces, and the parser may only fail a line later.
        if (const size_t at = text.find(":\xC2\xA0"); at != std::string::npos) {
            const auto line = std::count(text.data(), text.data() + at, '\n');
            if (line == error.mark.line || line + 1 == error.mark.line)
                builder.refuse(fmt::format("has a no-break space after a key at line {}", line + 1),
                               "Replace it with a plain space.");
        }
        const bool tab = is_indented_with_tab(text, error.mark.line);
        builder.refuse(fmt::format("is not valid YAML at line {}: {}", error.mark.line + 1,
                                   tab ? "it is indented with a tab" : error.msg),
                       tab ? "Indent with spaces." : kFixYaml);
    }
}

}  // namespace

std::string read_document_text(const fs::path& file) {
    const auto refuse = [&](const std::string& cause, const char* fix) {
        throw InputError("", fmt::format("{} {}.", file.string(), cause), fix);
    };
    std::string bytes;
    std::ifstream in(file, std::ios::binary);
    for (std::array<char, 1 << 14> block; in && bytes.size() <= kMaxDocumentBytes;)
        bytes.append(block.data(), in.read(block.data(), block.size()).gcount());
    if (!in && !in.eof()) {
        const std::string cause = std::strerror(errno);
        throw InputError("", fmt::format("Cannot read {}: {}.", file.string(), cause),
                         "Check the path and its permissions.");
    }
    if (bytes.size() > kMaxDocumentBytes)
        refuse(fmt::format("is larger than {} MiB", kMaxDocumentBytes >> 20), kCheckFileKind);

    const std::string decoded = decode_document(std::move(bytes));
    if (const size_t invalid = std::min(decoded.find('\xFF'), decoded.find('\0'));
        invalid != std::string::npos) {
        const auto line = 1 + std::ranges::count(std::string_view(decoded).substr(0, invalid), '\n');
        refuse(fmt::format("is not UTF-8 text at line {}", line), "Save the file as UTF-8.");
    }
    std::string text;
    char last = 0;
    for (const char c : decoded) {
        if (c != '\n' || last != '\r') text += c == '\r' ? '\n' : c;
        last = c;
    }
    return text;
}

Json read_document(const fs::path& file) {
    const std::string text = read_document_text(file);
    DocumentBuilder builder(file);
    const fs::path extension = file.extension();
    if (strcasecmp(extension.c_str(), ".yaml") == 0 || strcasecmp(extension.c_str(), ".yml") == 0) {
        parse_yaml_document(text, builder);
    } else {
        JsonEvents events(builder);
        Json::sax_parse(text, &events);
    }
    return builder.finish();
}

Json parse_yaml(const std::string& text, const fs::path& file) {
    DocumentBuilder builder(file);
    parse_yaml_document(text, builder);
    return builder.finish();
}

Json number_or_string(const std::string& text) {
    const char* end = text.data() + text.size();
    const auto reads_as = [&](auto& number) {
        const auto [stop, error] = std::from_chars(text.data(), end, number);
        return stop == end && error == std::errc();
    };
    if (int64_t integer = 0; reads_as(integer)) return integer;
    if (double number = 0; reads_as(number) && std::isfinite(number)) return number;
    return text;
}

}  // namespace reins
