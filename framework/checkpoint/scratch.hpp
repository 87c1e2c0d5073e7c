#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "framework/core/job_log.hpp"
#include "framework/io/files/file.hpp"

namespace ladle {

// One rank's spill file for one job, and the journal from which a later run takes the job up again.
// Both are made on first use, and outlive this object: they go only when asked to.
class Scratch {
 public:
  // What a job notes when a piece of work is safely in the file. The numbers are its own, and
  // hold the piece's checksum: a run that resumes trusts nothing that it has not checked.
  using Note = std::vector<std::uint64_t>;

  // `fingerprint` stands for the job's settings and inputs; `output` names the files.
  Scratch(const Path& folder, const Path& output, int rank, std::string fingerprint);

  const Path& folder() const { return folder_; }  // the job's own, which all its ranks share

  // Claims the file's space. A job calls it once, for all that its plan spills.
  const File& reserve(Bytes bytes);
  Bytes peak() const;

  // Another file and journal, for a step of the job that keeps its own. It is made on first use,
  // and is counted, synced and removed with this one.
  Scratch& part(const std::string& name);

  // Empties its file and its parts', for a step that needs nothing of them. Its peak stands.
  void clear();

  // Starts the journal, and returns the notes of an earlier run of the same job with the same
  // `plan`, which says all that decides where data lies. Warns of an earlier run that is no use.
  std::vector<Note> resume(const std::string& plan, JobLog& log);

  // Keeps only the first `count` notes: those whose data the job has checked and will use.
  void keep_notes(Index count);

  // Any one thread at a time. A note survives the process at once, and the host soon after.
  void note(const Note& note);
  void sync();

  bool exists() const;      // the folder does, on this rank's host
  bool holds_work() const;  // this rank has noted some for this job, in this run or an earlier one

  // Closes and deletes this rank's files, and those of any rank beyond `ranks` that a wider run
  // left.
  void remove(int ranks);
  // Any ranks' files. NFS keeps one that is open, so their owners must have closed them.
  void remove_of(const std::function<bool(int rank)>& is_doomed) const;

 private:
  Path path_of(const char* extension) const;
  void append_line(const std::string& line);

  Path folder_;
  int rank_;
  std::string fingerprint_;
  std::string stem_;  // of its files' names, which start with the rank
  std::list<Scratch> parts_;
  std::optional<File> data_;
  std::optional<File> journal_;
  std::vector<Bytes> line_ends_;  // the header's, then those of the resumed notes
  Bytes journal_size_ = 0;
  Bytes peak_ = 0;  // of its own file, since it was last cleared
  Bytes earlier_peak_ = 0;
  double last_sync_ = now();
};

// The warning for a job that cannot use what an earlier run left.
inline constexpr const char* restart_warning =
    "an earlier run's scratch files are damaged, incomplete or made for other inputs or another "
    "plan, so its work is done again";

}  // namespace ladle
