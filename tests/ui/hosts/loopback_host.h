// A real sshd on loopback, with throwaway keys, its own configuration and a home folder of its own.
#pragma once

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <QDir>
#include <QProcess>
#include <QTcpServer>
#include <QTemporaryDir>
#include <csignal>
#include <set>
#include <stdexcept>

#include "schema/run/run_folder.h"

namespace reins::test {

// Each connection gets an `sshd -i`, as under inetd, so that the test owns the connections and can drop them.
// Its names are "box"; "stranger", whose key is not known; and "keyless", which offers a key that is refused.
class LoopbackHost : public QTcpServer {
public:
    LoopbackHost() {
        if (!listen(QHostAddress::LocalHost)) throw std::runtime_error("Cannot listen on loopback.");
        for (const char* key : {"host_key", "user_key", "other_key"})
            QProcess::execute("ssh-keygen", {"-q", "-t", "ed25519", "-N", "", "-f", path(key)});
        QDir().mkpath(home());
        if (::getuid() == 0) QDir().mkpath("/run/sshd");  // root's sshd confines itself there
        write("known_hosts", "box " + QString::fromStdString(read_file(path("host_key.pub").toStdString())));
        // nss_wrapper gives sshd these users in place of the machine's.
        write("passwd", QString("tester:x:%1:%2::%3:/bin/bash\nsshd:x:65533:65533::/run/sshd:/bin/false\n")
                            .arg(::getuid())
                            .arg(::getgid())
                            .arg(home()));
        write("group", QString("tester:x:%1:\n").arg(::getgid()));
        write("home/.bashrc",
              "echo 'Welcome! {\"type\": \"ready\"}'; echo 'error: no quota' >&2; printf no-newline\n");
        write("sshd_config",
              QString("HostKey %1/host_key\nAuthorizedKeysFile %1/user_key.pub\nStrictModes no\n"
                      "UsePAM no\nPasswordAuthentication yes\nPermitRootLogin yes\n"
                      "SetEnv HF_HUB_OFFLINE=1 OMP_WAIT_POLICY=passive\n")
                  .arg(folder_.path()));
        write("more_hosts",
              "Host stranger\n  HostKeyAlias stranger\n"
              "host=\"keyless\" # a comment\n  IdentityFile " +
                  path("other_key") + '\n');
        write("ssh_config",
              QString("Include %1/more_*\nHost box stranger\n  IdentityFile %1/user_key\n"
                      "Host *\n  HostName 127.0.0.1\n  Port %2\n  User tester\n  HostKeyAlias box\n"
                      "  IdentitiesOnly yes\n  IdentityAgent none\n  KexAlgorithms curve25519-sha256\n"
                      "  UserKnownHostsFile %1/known_hosts\n  GlobalKnownHostsFile /dev/null\n")
                  .arg(folder_.path())
                  .arg(serverPort()));
        qputenv("REINS_SSH_CONFIG", path("ssh_config").toUtf8());
        qputenv("XDG_RUNTIME_DIR", folder_.path().toUtf8());
    }

    ~LoopbackHost() override {
        std::error_code ignored;
        for (const fs::directory_entry& run : fs::directory_iterator(data() / "runs", ignored)) {
            const Status status = RunFolder(run.path()).read_status();
            if (!has_ended(status.state) && status.pid > 0) ::kill(status.pid, SIGKILL);
        }
        drop_connections();
        signal_servers(SIGCONT);
        for (QProcess* sshd : findChildren<QProcess*>()) sshd->waitForFinished();
        runtime_folder_.isEmpty() ? qunsetenv("XDG_RUNTIME_DIR")
                                  : qputenv("XDG_RUNTIME_DIR", runtime_folder_);
    }

    QString path(const QString& name) const { return folder_.filePath(name); }
    QString home() const { return path("home"); }
    fs::path data() const { return home().toStdString() + "/.local/share/reins"; }
    void write(const QString& name, const QString& text) const {
        write_file_atomically(path(name).toStdString(), text.toStdString());
    }

    // Ends every connection, and each new one until reconnect().
    void drop_connections() {
        is_down_ = true;
        for (const int link : links_) ::shutdown(link, SHUT_RDWR);
    }
    // The connections stay open and carry nothing, as when a cable is pulled.
    void freeze() const { signal_servers(SIGSTOP); }
    void reconnect() {
        is_down_ = false;
        signal_servers(SIGCONT);
    }

protected:
    void incomingConnection(qintptr socket) override {
        const int link = static_cast<int>(socket);
        if (is_down_) {
            ::close(link);
            return;
        }
        links_.insert(link);
        auto* sshd = new QProcess(this);
        QProcessEnvironment variables;
        variables.insert("LD_PRELOAD", "libnss_wrapper.so");
        variables.insert("NSS_WRAPPER_PASSWD", path("passwd"));
        variables.insert("NSS_WRAPPER_GROUP", path("group"));
        sshd->setProcessEnvironment(variables);
        sshd->setChildProcessModifier([link] {
            ::setpgid(0, 0);
            ::dup2(link, STDIN_FILENO);
            ::dup2(link, STDOUT_FILENO);
            ::fcntl(link, F_SETFL, 0);
        });
        connect(sshd, &QProcess::stateChanged, this, [this, link](QProcess::ProcessState state) {
            if (state == QProcess::NotRunning && links_.erase(link) > 0) ::close(link);
        });
        sshd->start(sshd_program(), {"-i", "-f", path("sshd_config"), "-E", path("sshd.log")});
    }

private:
    void signal_servers(int number) const {
        for (const QProcess* sshd : findChildren<QProcess*>()) {
            if (sshd->processId() > 0) ::killpg(static_cast<pid_t>(sshd->processId()), number);
        }
    }

    static QString sshd_program() {
        return QFile::exists("/usr/sbin/sshd") ? "/usr/sbin/sshd" : REINS_UNPACKED_SSHD;
    }

    QTemporaryDir folder_;
    QByteArray runtime_folder_ = qgetenv("XDG_RUNTIME_DIR");
    std::set<int> links_;
    bool is_down_ = false;
};

}  // namespace reins::test
