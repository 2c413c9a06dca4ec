#include <gmock/gmock.h>

#include "nvlsim/base/core/files.h"
#include "support/files.h"
#include "support/refusal.h"

namespace nvlsim {
namespace {

namespace fs = std::filesystem;

class CommandFilesTest : public testing::Test {
 protected:
  CommandFilesTest() {
    fs::create_symlink(input_, path("symbolic"));
    fs::create_hard_link(input_, path("hard"));
    fs::create_directory_symlink(folder_.path(), path("here"));
  }

  std::string path(std::string_view name) const { return folder_.path() / name; }

  const test::ScratchFolder folder_;
  const std::string input_ = folder_.write("input", "kept");
};

TEST_F(CommandFilesTest, AnInputIsKnownUnderAnyNameAndInEitherOrder) {
  for (const char* name : {"input", "symbolic", "hard", "here/input", "here/./hard", "new/../input"}) {
    const auto refused = testing::HasSubstr("also uses as input");
    {
      const CommandFiles files;
      read_file(input_);
      EXPECT_THAT(test::refusal([&] { note_output_file(path(name)); }), refused) << name;
      EXPECT_THAT(test::refusal([&] { write_file(path(name), "lost"); }), refused) << name;
    }
    const CommandFiles files;
    note_output_file(path(name));
    EXPECT_THAT(test::refusal([&] { read_file(input_); }), refused) << name;
  }
  EXPECT_EQ(read_file(input_), "kept");
}

TEST_F(CommandFilesTest, TwoOutputsMayShareOnlyADevice) {
  const CommandFiles files;
  note_output_file(path("new"));
  EXPECT_THAT(test::refusal([&] { note_output_file(path("here/new")); }),
              testing::HasSubstr("another output"));
  note_output_file("/dev/null");
  EXPECT_NO_THROW(note_output_file("/dev/null"));
}

TEST_F(CommandFilesTest, AFolderThatIsReadTakesAFileButIsNoOutputItself) {
  const CommandFiles files;
  note_input(folder_.path());
  peek_file(input_);
  EXPECT_NO_THROW(note_output_file(input_));
  EXPECT_THAT(test::refusal([&] { note_output_folder(path("here/")); }), testing::HasSubstr("as input"));
}

TEST_F(CommandFilesTest, AFolderStaysOnlyIfItWasThereOrHoldsSomething) {
  fs::create_directory(path("old"));
  { const DraftFolder unused(path("old/a/b/")); }
  EXPECT_TRUE(fs::is_empty(path("old")));
  {
    const DraftFolder used(path("old/a/b"));
    write_file(path("old/a/file"), "");
  }
  EXPECT_TRUE(fs::exists(path("old/a/file")));
  EXPECT_FALSE(fs::exists(path("old/a/b")));
  EXPECT_THAT(test::refusal([&] { DraftFolder(path("input/a")); }), testing::HasSubstr("cannot create"));
}

}  // namespace
}  // namespace nvlsim
